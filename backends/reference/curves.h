// Functions from int16 to int16 as straight pieces between knots. The knots and roundings are part of the result, and
// match LiteRT's.
#pragma once

#include <array>

#include "deputy/reference/quantization.h"

namespace deputy::reference {

// The exponent of a scale that is a power of two, give or take a converter's rounding.
inline std::optional<int> exponent_of(float scale) {
  const float logarithm = std::log2(scale);
  if (std::abs(logarithm - std::round(logarithm)) < 1e-3f) return static_cast<int>(nearest(logarithm));
  return {};
}

class Curve {
 public:
  // The lowest and highest int16 stand for `low` and `high` as inputs. The outputs span a range of `height` around 0.
  template <class Real, class Function>
  Curve(Real low, Real high, Real height, Function function) {
    const Real width = (high - low) / kPieces;
    const Real gain = 65536 / height;
    for (int i = 0; i < kPieces; ++i) {
      const Real x = low + static_cast<Real>(i) * width;
      const Real start = std::round(function(x) * gain);
      const Real end = function(low + static_cast<Real>(i + 1) * width) * gain;
      // The knot takes half of the error that the piece would have in its middle, unless the function overflows there.
      const Real error = std::round((start + end) / 2) - std::round(function(x + width / 2) * gain);
      knots_[i] = truncate_to<int16_t>(std::isfinite(error) ? start - std::round(error / 2) : start);
    }
    knots_[kPieces] = truncate_to<int16_t>(std::round(function(high) * gain));
  }

  int16_t operator()(int16_t x) const {
    const int piece = (x + 32768) / kWidth;
    const int rise = (knots_[piece + 1] - knots_[piece]) * ((x + 32768) % kWidth);
    return static_cast<int16_t>(knots_[piece] + ((rise + kWidth / 2) >> kWidthBits));
  }

 private:
  static constexpr int kWidthBits = 7;
  static constexpr int kWidth = 1 << kWidthBits;
  static constexpr int kPieces = 65536 / kWidth;

  std::array<int16_t, kPieces + 1> knots_{};
};

// The logistic function and tanh, which share their knots. Inputs are in steps of `scale`, outputs in steps of 2^-15.
class Sigmoid {
 public:
  explicit Sigmoid(float scale);

  int16_t logistic(int32_t x) const;
  int16_t tanh(int32_t x) const;

 private:
  int64_t position(int32_t x) const;

  int64_t multiplier_ = 0;
  int shift_ = 0;
};

}  // namespace deputy::reference
