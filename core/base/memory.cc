#include "deputy/base/memory.h"

#include <sys/mman.h>

#include <cstdint>
#include <cstdlib>
#include <cstring>

#include "deputy/base/math.h"

namespace deputy {
namespace {

#ifndef __has_feature
#define __has_feature(feature) 0
#endif

#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
constexpr size_t kMapFrom = SIZE_MAX;  // AddressSanitizer watches only the heap
#else
// Large buffers are mapped: their pages cost nothing until touched, and go back to the system when freed.
constexpr size_t kMapFrom = size_t{128} << 10;
#endif

}  // namespace

void AlignedBuffer::Free::operator()(std::byte* data) const {
  if (mapped_size > 0) {
    munmap(data, mapped_size);
  } else {
    std::free(data);
  }
}

Result<AlignedBuffer> AlignedBuffer::allocate(size_t size) {
  DEPUTY_REQUIRE(size < SIZE_MAX / 2, "out of memory: cannot allocate {} bytes", size);
  const size_t padded = round_up(size, kAlignment) + kAlignment;
  const bool mapped = padded >= kMapFrom;
  void* data = mapped ? mmap(nullptr, padded, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                      : std::aligned_alloc(kAlignment, padded);
  DEPUTY_REQUIRE(data != nullptr && data != MAP_FAILED, "out of memory: cannot allocate {} bytes", size);
  if (mapped) {
    madvise(data, padded, MADV_HUGEPAGE);  // a hint: fewer page faults and TLB misses
  } else {
    std::memset(data, 0, padded);
  }
  AlignedBuffer buffer;
  buffer.data_ = {static_cast<std::byte*>(data), Free{mapped ? padded : 0}};
  buffer.size_ = size;
  return buffer;
}

Result<AlignedBuffer> AlignedBuffer::copy_of(Bytes bytes) {
  AlignedBuffer buffer = DEPUTY_TRY(allocate(bytes.size()));
  if (!bytes.empty()) std::memcpy(buffer.data(), bytes.data(), bytes.size());
  return buffer;
}

}  // namespace deputy
