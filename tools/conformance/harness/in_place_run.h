// Holds one run, in which an output has the memory of an input, to what its program has offered.
#pragma once

#include <span>
#include <vector>

#include "deputy/abi/plugin.h"
#include "deputy/base/bytes.h"
#include "deputy/base/result.h"

namespace deputy::conformance {

class InPlaceRun {
 public:
  // The program works on `shared`, which starts as a copy of `original`.
  InPlaceRun(const DeputyInPlace& offer, Bytes original, Bytes shared)
      : offer_(offer), original_(original), shared_(shared), is_announced_(shared.size()) {}

  const DeputyInPlace& offer() const { return offer_; }

  // Notes a call of will_overwrite, whose range lies within the tensor.
  void announce(size_t offset, size_t size);

  // Whether the host could have undone the run, with no more room than the offer asked for.
  Status check() const;

 private:
  // The first byte in the range that has changed and is not announced, or `end`.
  size_t find_unannounced(size_t begin, size_t end) const;

  DeputyInPlace offer_;
  Bytes original_, shared_;
  std::vector<bool> is_announced_;
  size_t range_count_ = 0, byte_count_ = 0;
  Status was_in_time_;
};

}  // namespace deputy::conformance
