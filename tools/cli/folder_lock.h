#pragma once

#include <string>
#include "deputy/platform/descriptor.h"

namespace deputy::cli {

// Lets one process at a time read a file and replace it. The lock is on the folder, since the file may not exist yet
// and each replacement is another file.
class FolderLock {
 public:
  // Waits for its turn. Where the folder cannot be locked, it says so and holds nothing.
  FolderLock(const std::string& folder, const std::string& file);

 private:
  Descriptor lock_;
};

}  // namespace deputy::cli
