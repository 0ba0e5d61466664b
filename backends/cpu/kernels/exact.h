// From integer sums, with their bias, to the very bytes that the reference gives.
#pragma once

#include "deputy/cpu/kernels/bytes.h"
#include "deputy/cpu/kernels/fixed_point.h"

DEPUTY_KERNELS_BEGIN

// The fixed-point factors of one vector of columns.
class ExactRescale {
 public:
  HWY_INLINE ExactRescale(ExactFactors factors, float zero_point)
      : mantissa_(load_ints(factors.mantissas)),
        exponent_(load_ints(factors.exponents)),
        zero_point_(hn::ConvertTo(kInts, splat(zero_point))) {}

  // Whether all are under a half, as they nearly always are; and under a quarter.
  HWY_INLINE bool are_small() const { return hn::AllTrue(kInts, exponent_ < ints(0)); }
  HWY_INLINE bool are_tiny() const { return hn::AllTrue(kInts, exponent_ < ints(-1)); }

  // These give stored values, yet to be clamped. A tie below zero goes down, as the product there is 1 less.
  HWY_INLINE Ints by_small(Ints sum) const {
    const Ints product = high_product(sum, mantissa_) + hn::BroadcastSignBit(sum);
    return hn::ShiftRight<1>((product >> hn::Not(exponent_)) + (zero_point_ + zero_point_ + ints(1)));
  }

  // For a result that is clamped at zero, where it does not matter which way a tie below that goes.
  HWY_INLINE Ints by_tiny(Ints sum) const {
    const Ints halved = high_product</*Halved=*/true>(sum, mantissa_);
    return hn::ShiftRight<1>((halved >> (ints(-2) - exponent_)) + (zero_point_ + zero_point_ + ints(1)));
  }

  HWY_INLINE Ints by_any(Ints sum) const {
    const Ints left = hn::Max(exponent_, ints(0)), most = ints(INT32_MAX) >> left;
    const Ints product = high_product(hn::Min(most, hn::Max(hn::Neg(most), sum)) << left, mantissa_);
    return clamp(rounding_shift(product, left - exponent_), {-0x1p16f, 0x1p16f}) + zero_point_;
  }

 private:
  Ints mantissa_;
  Ints exponent_;
  Ints zero_point_;
};

struct ExactBlock {
  const int32_t* sums;
  ptrdiff_t sums_stride;
  int rows;
  int columns;
  ExactFactors factors;
  float zero_point;
  Clamp clamp;
  void* out;
  ptrdiff_t out_stride;
};

// Out of line, for kernels that come in many shapes.
void store_exactly(const ExactBlock& block);

DEPUTY_KERNELS_END
