#include "deputy/reference/fixed_point.h"

#include <array>
#include <bit>
#include <cmath>
#include <numbers>

namespace deputy::reference {
namespace {

// `value` in Q`integer_bits`.
int32_t fixed(double value, int integer_bits = 0) {
  return saturate<int32_t>(std::llround(std::ldexp(value, 31 - integer_bits)));
}

// e^x for -1/4 <= x < 0, both in Q0: the Taylor series around -1/8, up to the fourth power.
int32_t exp_near_zero(int32_t x) {
  static const int32_t centre = fixed(std::exp(-1.0 / 8));
  static const int32_t third = fixed(1.0 / 3);
  const int32_t d = x + (1 << 28);
  const int32_t d2 = fixed_product(d, d);
  const int32_t d3 = fixed_product(d2, d);
  const int32_t d4 = fixed_product(d2, d2);
  const int32_t higher_terms = times_power_of_two(fixed_product(times_power_of_two(d4, -2) + d3, third) + d2, -1);
  return centre + fixed_product(centre, d + higher_terms);
}

}  // namespace

Multiplier Multiplier::of(double factor) {
  constexpr double kLimit = 0x1p62;  // saturates any value, and stands in for infinity
  int exponent = 0;
  const double fraction = std::frexp(std::isnan(factor) ? 0 : std::clamp(factor, -kLimit, kLimit), &exponent);
  int64_t mantissa = std::llround(std::ldexp(fraction, 31));
  if (mantissa > INT32_MAX) {
    mantissa /= 2;
    ++exponent;
  }
  return exponent < -31 ? Multiplier{} : Multiplier{static_cast<int32_t>(mantissa), exponent};
}

int32_t Multiplier::wide(int64_t value) const {
  const int bits = 15 - exponent;
  if (bits < 1 || !fits_in_bits(value, 48)) return rounded_once(value);
  return saturate<int32_t>((value * short_mantissa() + (int64_t{1} << (bits - 1))) >> bits);
}

int32_t Multiplier::rounded_once(int64_t value) const {
  const double product = std::ldexp(static_cast<double>(value) * mantissa, exponent - 31);
  return static_cast<int32_t>(std::clamp<double>(std::round(product), INT32_MIN, INT32_MAX));
}

// Three steps of Newton's method in Q2, from the best straight line through 1/d for 1/2 <= d < 1.
Multiplier reciprocal(int64_t value) {
  const auto bits = static_cast<uint64_t>(value);
  const int zeros = std::countl_zero(bits);
  const auto d = static_cast<int32_t>(bits << zeros >> 33);
  int32_t x = fixed(48.0 / 17, 2) + fixed_product(d, fixed(-32.0 / 17, 2));
  for (int step = 0; step < 3; ++step) x += times_power_of_two(fixed_product(x, (1 << 29) - fixed_product(d, x)), 2);
  return {times_power_of_two(x, 1), zeros - 63};
}

// Five steps of Newton's method in Q3, on the value scaled by a power of 4 to lie between 1/4 and 1.
Multiplier reciprocal_square_root(int32_t value) {
  if (value == 1) return {INT32_MAX, 0};
  const int doublings = (std::countl_zero(static_cast<uint32_t>(value)) - 1) / 2 - 1;
  const int32_t half = times_power_of_two(times_power_of_two(value, 2 * doublings) / 2, -1);
  int32_t x = fixed(1, 3);
  for (int step = 0; step < 5; ++step) {
    const int32_t cube = times_power_of_two(fixed_product(fixed_product(x, x), x), 6);
    x = times_power_of_two(fixed_product(fixed(1.5, 3), x) - fixed_product(half, cube), 3);
  }
  const int32_t mantissa = fixed_product(x, fixed(std::numbers::sqrt2 / 2));
  const int exponent = doublings - 11;
  return {times_power_of_two(mantissa, std::max(exponent, 0)), std::min(exponent, 0)};
}

// x is a whole number of quarters and a rest. Each bit of that number contributes a known factor.
int32_t fixed_exp(int32_t x) {
  static const auto factors = [] {
    std::array<int32_t, 7> table{};
    for (size_t bit = 0; bit < table.size(); ++bit) table[bit] = fixed(std::exp(-0.25 * (1 << bit)));
    return table;
  }();
  if (x == 0) return INT32_MAX;
  constexpr int32_t kQuarter = 1 << 24;
  const int32_t rest = (x & (kQuarter - 1)) - kQuarter;
  const int32_t quarters = (rest - x) / kQuarter;
  int32_t result = exp_near_zero(times_power_of_two(rest, 5));
  for (size_t bit = 0; bit < factors.size(); ++bit) {
    if (((quarters >> bit) & 1) != 0) result = fixed_product(result, factors[bit]);
  }
  return result;
}

}  // namespace deputy::reference
