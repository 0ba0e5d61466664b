#include "deputy/conformance/harness/in_place_run.h"

#include <algorithm>

namespace deputy::conformance {

size_t InPlaceRun::find_unannounced(size_t begin, size_t end) const {
  while (begin < end && (shared_[begin] == original_[begin] || is_announced_[begin])) ++begin;
  return begin;
}

void InPlaceRun::announce(size_t offset, size_t size) {
  if (size == 0) return;
  ++range_count_;
  byte_count_ += size;
  if (const size_t early = find_unannounced(offset, offset + size); early < offset + size && was_in_time_.ok())
    was_in_time_ = Error("it changed byte {} of tensor {} before its call of will_overwrite", early, offer_.output);
  std::fill_n(is_announced_.begin() + static_cast<ptrdiff_t>(offset), size, true);
}

Status InPlaceRun::check() const {
  DEPUTY_TRY(was_in_time_);
  const size_t stray = find_unannounced(0, shared_.size());
  DEPUTY_REQUIRE(stray == shared_.size(), "it changed byte {} of tensor {} without a call of will_overwrite", stray,
                 offer_.output);
  DEPUTY_REQUIRE(range_count_ <= offer_.range_count && byte_count_ <= offer_.byte_count,
                 "it overwrote {} in {} of tensor {}, but had offered at most {} in {}", count_of(byte_count_, "byte"),
                 count_of(range_count_, "range"), offer_.output, offer_.byte_count, offer_.range_count);
  return {};
}

}  // namespace deputy::conformance
