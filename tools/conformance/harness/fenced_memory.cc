#include "deputy/conformance/harness/fenced_memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "deputy/abi/plugin.h"
#include "deputy/base/math.h"

#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, size)
#define ASAN_UNPOISON_MEMORY_REGION(start, size)
#endif

namespace deputy::conformance {
namespace {

constexpr size_t kMargin = DEPUTY_BUFFER_ALIGNMENT;

}  // namespace

FencedMemory::FencedMemory(size_t size, size_t slack) : size_(size), slack_(slack) {
  const auto page = static_cast<size_t>(getpagesize());
  const size_t padded = round_up(size, kMargin) + kMargin;
  const size_t usable = round_up(kMargin + padded, page);
  mapped_size_ = usable + page;
  void* mapped = mmap(nullptr, mapped_size_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) throw std::bad_alloc();
  start_ = static_cast<std::byte*>(mapped);
  end_ = start_ + usable;
  data_ = end_ - padded;
  mprotect(end_, page, PROT_NONE);
}

FencedMemory::~FencedMemory() {
  ASAN_UNPOISON_MEMORY_REGION(start_, end_ - start_);
  munmap(start_, mapped_size_);
}

void FencedMemory::poison(std::byte value) {
  ASAN_UNPOISON_MEMORY_REGION(start_, end_ - start_);
  poison_ = value;
  std::fill(data_ - kMargin, end_, value);
  ASAN_POISON_MEMORY_REGION(start_, end_ - start_);
  ASAN_UNPOISON_MEMORY_REGION(data_, size_ + slack_);
}

Status FencedMemory::check_margins() const {
  ASAN_UNPOISON_MEMORY_REGION(start_, end_ - start_);
  const auto is_intact = [this](std::byte* from, std::byte* to) { return std::count(from, to, poison_) == to - from; };
  DEPUTY_REQUIRE(is_intact(data_ - kMargin, data_), "it wrote before the start");
  DEPUTY_REQUIRE(is_intact(data_ + size_, end_), "it wrote past the end");
  return {};
}

}  // namespace deputy::conformance
