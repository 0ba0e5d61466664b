#pragma once

#include <algorithm>
#include <limits>

namespace deputy::quantize {

// The default is empty.
struct Range {
  static constexpr double kEndless = std::numeric_limits<double>::infinity();

  double min = kEndless;
  double max = -kEndless;

  static constexpr Range all() { return {-kEndless, kEndless}; }

  bool empty() const { return min > max; }
  double width() const { return max - min; }
  double reach() const { return std::max(-min, max); }
  double clamp(double value) const { return std::clamp(value, min, max); }

  Range joined(const Range& other) const { return {std::min(min, other.min), std::max(max, other.max)}; }
  Range with_zero() const { return joined({0, 0}); }
  Range within(const Range& bounds) const { return {bounds.clamp(min), bounds.clamp(max)}; }
  Range times(double factor) const { return {min * factor, max * factor}; }

  bool operator==(const Range&) const = default;
};

}  // namespace deputy::quantize
