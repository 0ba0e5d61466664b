// The integer arithmetic of quantized kernels. Each rounding here is part of the result, and matches LiteRT's. Where
// LiteRT's would overflow, this gives the nearest value that the result's type holds. "Qm" is a number with m integer
// bits: an int32 in Q0 counts steps of 2^-31.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

namespace deputy::reference {

template <class T>
constexpr T saturate(int64_t value) {
  return static_cast<T>(std::clamp<int64_t>(value, std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
}

constexpr bool fits_in_bits(int64_t value, int bits) { return value >> (bits - 1) == value >> 63; }

// value * 2^exponent, saturating, with ties away from zero.
template <class T>
T times_power_of_two(T value, int exponent) {
  if (exponent >= 0) return saturate<T>(int64_t{value} << std::min(exponent, 31));
  const int bits = std::min(-exponent, 62);
  return static_cast<T>((value + (int64_t{1} << (bits - 1)) - (value < 0 ? 1 : 0)) >> bits);
}

// Qm times Qn gives Q(m + n). Ties round up.
template <class T>
T fixed_product(T a, T b) {
  constexpr int kBits = std::numeric_limits<T>::digits;
  return saturate<T>((int64_t{a} * b + (int64_t{1} << (kBits - 1))) >> kBits);
}

// A real factor as mantissa * 2^exponent, with the mantissa in Q0.
struct Multiplier {
  int32_t mantissa = 0;
  int exponent = 0;

  static Multiplier of(double factor);

  // Rounds twice: after the mantissa, and after a negative exponent. A value that would overflow 32 bits on the way is
  // rounded once.
  int32_t operator()(int64_t value) const {
    if (!fits_in_bits(value, 32 - std::clamp(exponent, 0, 31)) || exponent > 31) return rounded_once(value);
    const int32_t raised = times_power_of_two(static_cast<int32_t>(value), std::max(exponent, 0));
    return times_power_of_two(fixed_product(raised, mantissa), std::min(exponent, 0));
  }

  // The mantissa in 16 bits.
  int16_t short_mantissa() const { return saturate<int16_t>((int64_t{mantissa} + (1 << 15)) >> 16); }

  // Uses the short mantissa for values of up to 48 bits, and rounds once.
  int32_t wide(int64_t value) const;

  int32_t rounded_once(int64_t value) const;
};

// For value > 0.
Multiplier reciprocal(int64_t value);
Multiplier reciprocal_square_root(int32_t value);

// e^x in Q0, for x <= 0 in Q5.
int32_t fixed_exp(int32_t x);

}  // namespace deputy::reference
