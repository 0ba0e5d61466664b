#pragma once

#include <string>

namespace deputy::cli {

// Lets one process at a time read a file and replace it. The lock is on the folder, since the file may not exist yet
// and each replacement is another file.
class FolderLock {
 public:
  // Waits for its turn. Where the folder cannot be locked, it says so and holds nothing.
  FolderLock(const std::string& folder, const std::string& file);
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock();

 private:
  int descriptor_;
};

}  // namespace deputy::cli
