#pragma once

#include <memory>
#include <string>

#include "arguments.h"
#include "deputy/platform/output_file.h"
#include "folder_lock.h"

namespace deputy::cli {

struct Outcome {
  std::string text;
  bool found_difference = false;
  std::unique_ptr<FolderLock> lock;  // held until the files are in place
};

// Does what the arguments ask, and returns what belongs on standard output. Files are only added to `files`.
Result<Outcome> execute(const Arguments& arguments, OutputFiles& files);

}  // namespace deputy::cli
