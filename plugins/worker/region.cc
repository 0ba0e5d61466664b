#include "deputy/worker/region.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <utility>

namespace deputy::worker {

Result<Region> Region::create() {
  Region region(memfd_create("deputy", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  DEPUTY_REQUIRE(region.descriptor_ >= 0 && fcntl(region.descriptor_, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_SEAL) == 0,
                 "cannot make shared memory: {}", std::strerror(errno));
  return region;
}

Region::Region(Region&& other) noexcept
    : descriptor_(std::exchange(other.descriptor_, -1)),
      bytes_(std::exchange(other.bytes_, {})),
      stamp_(other.stamp_) {}

Region& Region::operator=(Region&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  std::swap(bytes_, other.bytes_);
  std::swap(stamp_, other.stamp_);
  return *this;
}

Region::~Region() {
  if (!bytes_.empty()) munmap(bytes_.data(), bytes_.size());
  // A forked child may have given that number to a file of its own.
  if (descriptor_ >= 0 && !stamp_.is_inherited()) close(descriptor_);
}

Status Region::grow(size_t size) {
  if (size <= bytes_.size()) return {};
  struct stat facts {};
  const bool is_there = fstat(descriptor_, &facts) == 0 && (std::cmp_greater_equal(facts.st_size, size) ||
                                                            ftruncate(descriptor_, static_cast<off_t>(size)) == 0);
  void* address = is_there ? mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor_, 0) : MAP_FAILED;
  DEPUTY_REQUIRE(address != MAP_FAILED, "cannot map {} bytes of shared memory: {}", size, std::strerror(errno));
  if (!bytes_.empty()) munmap(bytes_.data(), bytes_.size());
  bytes_ = {static_cast<std::byte*>(address), size};
  return {};
}

}  // namespace deputy::worker
