#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "deputy/quantize/range.h"

namespace deputy::quantize {

// A histogram from -2^exponent to 2^exponent. It widens by joining neighbouring bins, which loses nothing that a wider
// start would have kept, so the order of the values makes no difference.
struct Distribution {
  static constexpr int kHalfBits = 11;
  static constexpr int kHalf = 1 << kHalfBits;  // the first bin of positive values
  static constexpr int kLeastExponent = -100;

  Range range;  // of the finite values
  int exponent = kLeastExponent;
  std::vector<uint64_t> bins = std::vector<uint64_t>(size_t{2} * kHalf);
  uint64_t zeros = 0;  // in no bin, as every scale has an exact 0
  uint64_t non_finite = 0;

  void add(std::span<const float> values);
  void merge(Distribution other);

  double edge(int bin) const;  // the lower one

  bool operator==(const Distribution&) const = default;
};

// Of the finite values. The second result says whether all are.
std::pair<Range, bool> range_of(std::span<const float> values);

}  // namespace deputy::quantize
