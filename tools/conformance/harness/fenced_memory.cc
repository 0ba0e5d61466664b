#include "deputy/conformance/harness/fenced_memory.h"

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

size_t with_end_margin(size_t size) { return round_up(size, kMargin) + kMargin; }

}  // namespace

FencedMemory::FencedMemory(size_t size, size_t slack)
    : size_(size),
      slack_(slack),
      pages_(kMargin + with_end_margin(size)),
      start_(pages_.bytes().data()),
      end_(start_ + pages_.bytes().size()),
      data_(end_ - with_end_margin(size)) {}

FencedMemory::~FencedMemory() { ASAN_UNPOISON_MEMORY_REGION(start_, end_ - start_); }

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

bool FencedMemory::is_all_poison() const {
  return std::all_of(data_, data_ + size_, [this](std::byte value) { return value == poison_; });
}

}  // namespace deputy::conformance
