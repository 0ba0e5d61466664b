// Every rounding here is part of the result. Qm is an int32 with m integer bits.
#include "deputy/cpu/steps/exact_softmax.h"

#include <bit>
#include <cmath>
#include <limits>

namespace deputy::cpu {
namespace {

constexpr int kExponentBits = 26;  // after the point, in Q5
constexpr int kSumHeadroom = 12;   // the sum of a row is in Q12

// Both round ties upward.
int64_t shifted_down(int64_t value, int bits) { return (value + (int64_t{1} << bits >> 1)) >> bits; }
int64_t times(int64_t a, int64_t b) { return shifted_down(a * b, 31); }

int64_t in_q0(double value) { return std::llround(0x1p31 * value); }

// e^x in Q0, for x < 0 in Q5. A series about -1/8 covers the last quarter, and each bit of the number of whole quarters
// is a known factor.
int64_t falling_exp(int64_t x) {
  constexpr int kQuarterBits = kExponentBits - 2;
  static const int64_t at_an_eighth = in_q0(std::exp(-0.125));
  const int64_t last = x | -(int64_t{1} << kQuarterBits), quarters = (last - x) >> kQuarterBits;
  const int64_t d = last * 32 + in_q0(0.125), square = times(d, d);
  const int64_t third_and_fourth = times(square, d) + shifted_down(times(square, square), 2);
  const int64_t beyond_linear = shifted_down(times(third_and_fourth, in_q0(1.0 / 3)) + square, 1);
  int64_t power = at_an_eighth + times(at_an_eighth, d + beyond_linear);
  for (auto bits = static_cast<uint64_t>(quarters); bits != 0; bits &= bits - 1)
    power = times(power, in_q0(std::exp(-0.25 * (1 << std::countr_zero(bits)))));
  return power;
}

// 1 / (2 d) in Q0, for 1/2 <= d < 1 in Q0, by Newton's method in Q2 from the line 48/17 - 32/17 d.
int64_t half_inverse(int64_t d) {
  constexpr int64_t kIntercept = 1515870810, kSlope = -1010580540, kOne = 1 << 29;
  int64_t inverse = kIntercept + times(d, kSlope);
  for (int step = 0; step < 3; ++step) inverse += 4 * times(inverse, kOne - times(d, inverse));
  return std::min<int64_t>(2 * inverse, INT32_MAX);
}

}  // namespace

Status ExactSoftmax::prepare(const Setup& setup) {
  constexpr double kLargestScale = INT32_MAX * 0x1p-26, kCyclesPerElement = 5, kCyclesPerRow = 40;
  const FixedFactor factor = FixedFactor::of(std::min(scale_, kLargestScale));
  const double reach = std::ldexp(31, -factor.exponent);  // beyond it Q5 could overflow, and the power counts as 0
  powers_[0] = INT32_MAX;
  for (int steps = 1; steps < std::ssize(powers_) && steps <= reach; ++steps) {
    const int64_t exponent = times(-(int64_t{steps} << (kExponentBits + factor.exponent)), factor.mantissa);
    powers_[steps] = static_cast<int32_t>(falling_exp(exponent));
  }
  tasks_ = std::min(rows_, setup.threads_for(rows_ * (kCyclesPerRow + kCyclesPerElement * columns_)));
  return {};
}

template <class Byte>
void ExactSoftmax::run_rows(IndexRange rows) const {
  const ptrdiff_t columns = columns_;
  const int32_t* const powers = powers_.data();
  for (ptrdiff_t row = rows.begin; row < rows.end; ++row) {
    const std::span<const Byte> in(inputs[0]->as<Byte>() + row * columns, columns);
    const Byte peak = std::ranges::max(in);
    uint64_t sum = 0;
    for (const Byte x : in) sum += shifted_down(powers[peak - x], kSumHeadroom);

    // The sum is between 2^(width - 1) and 2^width, and the output counts steps of 2^-8.
    const int width = static_cast<int>(std::bit_width(sum)), bits = width - 1 + kSumHeadroom - 8;
    const int64_t factor = half_inverse(static_cast<int64_t>(sum << (64 - width) >> 33));
    Byte* out = output->as<Byte>() + row * columns;
    for (const Byte x : in) {
      const int64_t steps = shifted_down(times(powers[peak - x], factor), bits);
      *out++ = static_cast<Byte>(std::min<int64_t>(steps, UINT8_MAX) + std::numeric_limits<Byte>::min());
    }
  }
}

void ExactSoftmax::run(const Workspace& workspace) const {
  workspace.pool.parallel_for(tasks_, [&](int task, int) {
    const IndexRange rows(rows_, tasks_, task);
    format_ == Format::int8 ? run_rows<int8_t>(rows) : run_rows<uint8_t>(rows);
  });
}

}  // namespace deputy::cpu
