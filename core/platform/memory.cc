#include "deputy/platform/memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "deputy/base/math.h"

namespace deputy {
namespace {

#ifndef __has_feature
#define __has_feature(feature) 0
#endif

#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
constexpr size_t kMapFrom = SIZE_MAX;  // AddressSanitizer watches only the heap
constexpr size_t kUnitOfProtection = 1;
#else
// Large buffers are mapped: their huge pages cost nothing until touched, and all go back to the system when freed.
constexpr size_t kMapFrom = size_t{128} << 10;
constexpr size_t kUnitOfProtection = 4096;  // the smallest page
#endif

constexpr size_t kHugePage = size_t{2} << 20;
constexpr size_t kPages = size_t{64} << 10;  // a multiple of every size of ordinary page

size_t padded_size(size_t size) { return round_up(size, AlignedBuffer::kAlignment) + AlignedBuffer::kAlignment; }

// Null if there is no memory. Huge pages, as far as they lie within `huge_size`, are a hint for fewer page faults and
// TLB misses.
std::byte* map_pages(size_t size, size_t huge_size) {
  const bool is_huge = huge_size >= kHugePage;
  const size_t slack = is_huge ? kHugePage : 0;
  void* const mapped = mmap(nullptr, size + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) return nullptr;
  auto* const start = static_cast<std::byte*>(mapped);
  if (!is_huge) return start;
  const size_t skipped = -reinterpret_cast<uintptr_t>(start) % kHugePage;
  if (skipped > 0) munmap(start, skipped);
  munmap(start + skipped + size, slack - skipped);
  madvise(start + skipped, std::min(size, huge_size) / kHugePage * kHugePage, MADV_HUGEPAGE);
  return start + skipped;
}

// One call in place of a fault on each page. Linux before 5.14 refuses it, which does no harm.
void back_pages(std::byte* start, size_t size) {
  constexpr int kPopulateForWriting = 23;
  if (size > 0) madvise(start, size, kPopulateForWriting);
}

}  // namespace

bool is_aligned_and_padded(Bytes memory, size_t used) {
  const auto start = reinterpret_cast<uintptr_t>(memory.data());
  return start % kCacheLine == 0 && !memory.empty() &&
         start + used + kCacheLine <= round_up(start + memory.size(), kUnitOfProtection);
}

void AlignedBuffer::Free::operator()(std::byte* data) const {
  if (mapped_size > 0) {
    munmap(data, mapped_size);
  } else if (!is_borrowed) {
    std::free(data);
  }
}

Result<AlignedBuffer> AlignedBuffer::allocate(size_t size, Paging paging) {
  DEPUTY_REQUIRE(size < SIZE_MAX / 2, "out of memory: cannot allocate {} bytes", size);
  const size_t map_from = paging == Paging::on_demand ? kMapFrom / 8 : kMapFrom;
  const size_t padded = padded_size(size), mapped = padded >= map_from ? round_up(padded, kPages) : 0;
  auto* const data =
      mapped > 0 ? map_pages(mapped, mapped) : static_cast<std::byte*>(std::aligned_alloc(kAlignment, padded));
  DEPUTY_REQUIRE(data != nullptr, "out of memory: cannot allocate {} bytes", size);
  if (mapped == 0) {
    std::memset(data, 0, padded);
  } else if (paging == Paging::at_once) {
    back_pages(data + mapped / kHugePage * kHugePage, padded - std::min(padded, mapped / kHugePage * kHugePage));
  }
  AlignedBuffer buffer;
  buffer.data_ = {data, Free{mapped}};
  buffer.size_ = size;
  return buffer;
}

Result<AlignedBuffer> BufferPool::allocate(size_t size) {
  if (expected_size_ < kPages || kMapFrom == SIZE_MAX || size >= SIZE_MAX / 4) return AlignedBuffer::allocate(size);
  const size_t padded = padded_size(size);
  if (blocks_.empty() || padded > blocks_.back().size() - used_) {
    // Packing may enlarge, and pages that are never touched cost nothing.
    const size_t block_size = round_up(std::max(padded, std::min(4 * expected_size_, 32 * kHugePage)), kHugePage);
    size_t to_come = expected_size_ + kHugePage * 3 / 8;  // a last huge page pays once most of it is used
    for (const AlignedBuffer& block : blocks_) to_come -= std::min(to_come, block.size());
    std::byte* const data = map_pages(block_size, to_come);
    DEPUTY_REQUIRE(data != nullptr, "out of memory: cannot allocate {} bytes", size);
    AlignedBuffer& block = blocks_.emplace_back();
    block.data_ = {data, AlignedBuffer::Free{block_size}};
    block.size_ = block_size;
    used_ = backed_ = 0;
  }
  std::byte* const start = blocks_.back().data();
  AlignedBuffer buffer;
  buffer.data_ = {start + used_, AlignedBuffer::Free{.is_borrowed = true}};
  buffer.size_ = size;
  used_ += padded;
  const size_t backed = std::exchange(backed_, round_up(used_, kPages));
  back_pages(start + backed, backed_ - backed);
  return buffer;
}

Result<AlignedBuffer> AlignedBuffer::copy_of(Bytes bytes) {
  AlignedBuffer buffer = DEPUTY_TRY(allocate(bytes.size()));
  if (!bytes.empty()) std::memcpy(buffer.data(), bytes.data(), bytes.size());
  return buffer;
}

}  // namespace deputy
