// How the kernels' operands are stored.
#pragma once

#include <cstddef>
#include <cstdint>

namespace deputy::cpu {

// `int16` has the zero point 0: it is a tensor of that type, or bytes with their zero point taken off. `int32` is a
// sum, or a tensor of plain integers.
enum class Format { f32, int8, uint8, int16, int32 };

constexpr bool is_byte(Format format) { return format == Format::int8 || format == Format::uint8; }
constexpr int size_of(Format format) { return is_byte(format) ? 1 : format == Format::int16 ? 2 : 4; }

// y = x * scale + offset
struct Affine {
  float scale = 1;
  float offset = 0;
};

// The limits of a result, in the units in which it is stored.
struct Clamp {
  float min;
  float max;
};

// A factor as TFLite's integer kernels apply it: mantissa * 2^(exponent - 31), rounding after each of the two.
struct FixedFactor {
  // Every product by more than this saturates 16 bits, so a larger exponent would change no result.
  static constexpr int kLargestExponent = 20;

  static FixedFactor of(double factor);

  int32_t short_mantissa() const;  // in 16 bits
  // The factor with that mantissa, which is how TFLite rescales sums of 64.
  double shortened() const;

  // The division cuts the mantissa short, as in TFLite's MEAN.
  FixedFactor divided_by(int count) const;

  int32_t mantissa = 0;
  int exponent = 0;
};

// For results of one byte that must be the reference's: a factor for each column, in place of the float scales.
struct ExactFactors {
  const int32_t* mantissas = nullptr;
  const int32_t* exponents = nullptr;
  const double* reals = nullptr;  // if present, a sum is multiplied by these instead, and rounded once

  explicit operator bool() const { return mantissas != nullptr; }

  ExactFactors from(ptrdiff_t column) const {
    if (!*this) return {};
    return {mantissas + column, exponents + column, reals != nullptr ? reals + column : nullptr};
  }
};

}  // namespace deputy::cpu
