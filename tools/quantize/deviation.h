#pragma once

#include <cstdint>
#include <span>

#include "deputy/quantize/range.h"

namespace deputy::quantize {

// How far quantized values are from the right ones, over any number of runs.
struct Deviation {
  // `representable` is the range of the quantized values' scale.
  void add(std::span<const float> got, std::span<const float> right, const Range& representable = Range::all());

  double relative_error() const;  // the errors' root mean square over the right values'
  double snr_db() const;          // the same in decibels; infinite if there is no error
  double mean_error() const { return count > 0 ? error_sum / static_cast<double>(count) : 0; }
  double clipped_share() const { return count > 0 ? static_cast<double>(clipped) / static_cast<double>(count) : 0; }

  int64_t count = 0;
  int64_t clipped = 0;
  double signal = 0;
  double noise = 0;
  double error_sum = 0;
  double largest_error = 0;
  Range seen;  // of the right values
};

}  // namespace deputy::quantize
