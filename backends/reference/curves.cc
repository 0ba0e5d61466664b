#include "deputy/reference/curves.h"

namespace deputy::reference {
namespace {

constexpr int kKnotsPerUnit = 24;
constexpr int kLastKnot = 255;
constexpr int kCurveFractionBits = 9;  // of a position between two knots

// The logistic function in steps of 2^-16, from 0 on. As in a Curve, a knot takes half of its piece's error.
int64_t knot(int64_t index) {
  static const auto knots = [] {
    const auto exact = [](double i) { return 65536 / (1 + std::exp(-i / kKnotsPerUnit)); };
    std::array<uint16_t, kLastKnot + 1> table{};
    for (int i = 0; i < kLastKnot; ++i) {
      const double error = (exact(i) + exact(i + 1)) / 2 - exact(i + 0.5);
      table[i] = static_cast<uint16_t>(std::round(exact(i) - error / 2));
    }
    table[kLastKnot] = UINT16_MAX;
    return table;
  }();
  return knots[index];
}

// How far the function lies above 1/2 at a position with `bits` of fraction, in steps of 2^(dropped_bits - bits - 16).
// From the last knot on, it stays one step short of its limit.
int64_t deviation(int64_t position, int bits, int dropped_bits) {
  const int64_t index = std::abs(position) >> bits;
  const int64_t fraction = std::abs(position) - (index << bits);
  const int64_t half = int64_t{32768} << bits;
  const int64_t largest = half - (int64_t{1} << dropped_bits);
  const int64_t height =
      index >= kLastKnot ? largest : (knot(index) << bits) + fraction * (knot(index + 1) - knot(index)) - half;
  const int64_t steps = times_power_of_two(height, -dropped_bits);
  return position < 0 ? -steps : steps;
}

}  // namespace

// The factor from steps to positions keeps 15 bits.
Sigmoid::Sigmoid(float scale) {
  double factor = double{scale} * (kKnotsPerUnit << kCurveFractionBits);
  for (; factor <= INT16_MAX / 2.0 && shift_ < 31; ++shift_) factor *= 2;
  multiplier_ = truncate_to<int32_t>(factor);
}

int64_t Sigmoid::position(int32_t x) const { return (x * multiplier_ + (int64_t{1} << shift_) / 2) >> shift_; }

int16_t Sigmoid::logistic(int32_t x) const {
  return saturate<int16_t>(16384 + deviation(position(x), kCurveFractionBits, kCurveFractionBits + 1));
}

// tanh(x) = 2 * logistic(2 * x) - 1
int16_t Sigmoid::tanh(int32_t x) const {
  return saturate<int16_t>(deviation(position(x), kCurveFractionBits - 1, kCurveFractionBits - 1));
}

}  // namespace deputy::reference
