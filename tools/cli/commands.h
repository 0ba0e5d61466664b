#pragma once

#include <string>

#include "arguments.h"
#include "deputy/base/output_file.h"

namespace deputy::cli {

struct Outcome {
  std::string text;
  bool found_difference = false;
};

// Does what the arguments ask, and returns what belongs on standard output. Files are only added to `files`.
Result<Outcome> execute(const Arguments& arguments, OutputFiles& files);

}  // namespace deputy::cli
