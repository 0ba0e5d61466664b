#include "deputy/platform/shared_memory.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <utility>

namespace deputy {

Result<SharedMemory> SharedMemory::create() {
  Descriptor file(memfd_create("deputy", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  DEPUTY_REQUIRE(file.is_open() && fcntl(file.number(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_SEAL) == 0,
                 "cannot make shared memory: {}", std::strerror(errno));
  return SharedMemory(std::move(file));
}

SharedMemory::SharedMemory(SharedMemory&& other) noexcept
    : file_(std::move(other.file_)), bytes_(std::exchange(other.bytes_, {})) {}

SharedMemory& SharedMemory::operator=(SharedMemory&& other) noexcept {
  std::swap(file_, other.file_);
  std::swap(bytes_, other.bytes_);
  return *this;
}

SharedMemory::~SharedMemory() {
  if (!bytes_.empty()) munmap(bytes_.data(), bytes_.size());
}

Status SharedMemory::grow(size_t size) {
  if (size <= bytes_.size()) return {};
  struct stat facts {};
  const bool is_there = fstat(descriptor(), &facts) == 0 && (std::cmp_greater_equal(facts.st_size, size) ||
                                                             ftruncate(descriptor(), static_cast<off_t>(size)) == 0);
  void* address = is_there ? mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor(), 0) : MAP_FAILED;
  DEPUTY_REQUIRE(address != MAP_FAILED, "cannot map {} bytes of shared memory: {}", size, std::strerror(errno));
  if (!bytes_.empty()) munmap(bytes_.data(), bytes_.size());
  bytes_ = {static_cast<std::byte*>(address), size};
  return {};
}

}  // namespace deputy
