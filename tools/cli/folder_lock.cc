#include "folder_lock.h"

#include "shared.h"

namespace deputy::cli {

FolderLock::FolderLock(const std::string& folder, const std::string& file) {
  Result<Descriptor> lock = lock_folder(folder);
  if (lock.ok()) {
    lock_ = std::move(*lock);
  } else {
    tell(format("cannot lock the folder of {}, so no other command should write that file now: {}", file,
                lock.error().message()));
  }
}

}  // namespace deputy::cli
