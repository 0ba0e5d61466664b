// From integer sums, with their bias, to the very bytes that the reference gives.
#pragma once

#include "deputy/cpu/kernels/fixed_point.h"

DEPUTY_KERNELS_BEGIN

// The fixed-point factors of one vector of columns, and the limits of their results.
class ExactRescale {
 public:
  HWY_INLINE ExactRescale(ExactFactors factors, float zero_point, Clamp limits)
      : mantissa_(load_ints(factors.mantissas)),
        left_(hn::Max(load_ints(factors.exponents), ints(0))),
        right_(left_ - load_ints(factors.exponents)),
        zero_point_(ints(static_cast<int32_t>(zero_point))),
        min_(ints(static_cast<int32_t>(limits.min - zero_point))),
        max_(ints(static_cast<int32_t>(limits.max - zero_point))),
        enlarges_(!hn::AllTrue(kInts, left_ == ints(0))) {}

  HWY_INLINE void store(Ints sum, uint8_t* out, int lanes) const {
    if (HWY_UNLIKELY(enlarges_)) {
      const Ints most = ints(INT32_MAX) >> left_;
      sum = hn::Min(most, hn::Max(hn::Neg(most), sum)) << left_;
    }
    store_steps(rounding_shift(high_product(sum, mantissa_), right_), out, lanes);
  }

  HWY_INLINE void store_steps(Ints steps, uint8_t* out, int lanes) const {
    store_low_bits(hn::Min(max_, hn::Max(min_, steps)) + zero_point_, out, lanes);
  }

 private:
  Ints mantissa_;
  Ints left_;
  Ints right_;
  Ints zero_point_;
  Ints min_;
  Ints max_;
  bool enlarges_;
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
