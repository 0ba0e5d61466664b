#include "deputy/platform/descriptor.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <utility>

namespace deputy {

Descriptor::Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)), stamp_(other.stamp_) {}

Descriptor& Descriptor::operator=(Descriptor&& other) noexcept {
  std::swap(number_, other.number_);
  std::swap(stamp_, other.stamp_);
  return *this;
}

Descriptor::~Descriptor() {
  if (is_open() && !stamp_.is_inherited()) close(number_);
}

Result<Descriptor> make_memory_file(const char* name, Bytes contents) {
  Descriptor file(memfd_create(name, MFD_CLOEXEC));
  DEPUTY_REQUIRE(file.is_open() && (contents.empty() ||
                                    pwrite(file.number(), contents.data(), contents.size(), 0) == std::ssize(contents)),
                 "cannot make a file: {}", std::strerror(errno));
  return file;
}

Result<Descriptor> lock_folder(const std::string& folder) {
  Descriptor lock(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  DEPUTY_REQUIRE(lock.is_open() && TEMP_FAILURE_RETRY(flock(lock.number(), LOCK_EX)) == 0, "{}", std::strerror(errno));
  return lock;
}

}  // namespace deputy
