#include "folder_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>

#include "shared.h"

namespace deputy::cli {
namespace {

// Links from several folders may lead to one file, which need not exist yet.
std::filesystem::path folder_behind_links(const std::string& file) {
  constexpr int kMostLinks = 40;  // as in Linux
  std::error_code ignored;
  std::filesystem::path path = std::filesystem::absolute(file, ignored);
  for (int links = 0; links < kMostLinks && std::filesystem::is_symlink(path, ignored); ++links)
    path = path.parent_path() / std::filesystem::read_symlink(path, ignored);
  return path.parent_path();
}

}  // namespace

FolderLock::FolderLock(const std::string& file)
    : descriptor_(open(folder_behind_links(file).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
  if (descriptor_ >= 0 && TEMP_FAILURE_RETRY(flock(descriptor_, LOCK_EX)) == 0) return;
  tell(format("cannot lock the folder of {}, so no other command should write that file now: {}", file,
              std::strerror(errno)));
}

FolderLock::~FolderLock() {
  if (descriptor_ >= 0) close(descriptor_);
}

}  // namespace deputy::cli
