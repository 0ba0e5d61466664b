#include "folder_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "shared.h"

namespace deputy::cli {

FolderLock::FolderLock(const std::string& folder, const std::string& file)
    : descriptor_(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
  if (descriptor_ >= 0 && TEMP_FAILURE_RETRY(flock(descriptor_, LOCK_EX)) == 0) return;
  tell(format("cannot lock the folder of {}, so no other command should write that file now: {}", file,
              std::strerror(errno)));
}

FolderLock::~FolderLock() {
  if (descriptor_ >= 0) close(descriptor_);
}

}  // namespace deputy::cli
