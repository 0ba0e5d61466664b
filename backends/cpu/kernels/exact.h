// Requantizes integer sums, which include their bias, to exactly the bytes that the reference gives.
#pragma once

#include "deputy/cpu/kernels/bytes.h"
#include "deputy/cpu/kernels/fixed_point.h"

DEPUTY_KERNELS_BEGIN

// The fixed-point factors of one vector of columns.
class ExactRescale {
 public:
  ExactRescale() = default;
  HWY_INLINE ExactRescale(ExactFactors factors, float zero_point)
      : mantissa_(load_ints(factors.mantissas)),
        exponent_(load_ints(factors.exponents)),
        zero_point_(hn::ConvertTo(kInts, splat(zero_point))) {}

  // Whether all are under a half, as they nearly always are.
  HWY_INLINE bool are_small() const { return hn::AllTrue(kInts, exponent_ < ints(0)); }

  // These give stored values, yet to be clamped. A tie below zero goes down, as the product there is 1 less.
  HWY_INLINE Ints by_small(Ints sum) const {
    const Ints product = high_product(sum, mantissa_) + hn::BroadcastSignBit(sum);
    return hn::ShiftRight<1>((product >> hn::Not(exponent_)) + (zero_point_ + zero_point_ + ints(1)));
  }

  // For factors under a quarter and a result that is clamped at zero, so that a tie below that may go either way.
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

// If the factors of these vectors of columns are the usual ones, calls body(scaled), where scaled(v, sum) gives stored
// values that are yet to be clamped.
template <int Vectors, class Body>
HWY_INLINE bool with_usual_factors(ExactFactors factors, float zero_point, Clamp limits, Body body) {
  if (factors.reals != nullptr) return false;
  ExactRescale rescales[Vectors];
  Ints largest = load_ints(factors.exponents);
  DEPUTY_UNROLL for (int v = 0; v < Vectors; ++v) {
    rescales[v] = ExactRescale(factors.from(v * kLanes), zero_point);
    largest = hn::Max(largest, load_ints(factors.exponents + v * kLanes));
  }
  if (limits.min >= zero_point && hn::AllTrue(kInts, largest < ints(-1))) {
    body([&](int v, Ints sum) DEPUTY_LAMBDA { return rescales[v].by_tiny(sum); });
  } else if (hn::AllTrue(kInts, largest < ints(0))) {
    body([&](int v, Ints sum) DEPUTY_LAMBDA { return rescales[v].by_small(sum); });
  } else {
    return false;
  }
  return true;
}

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

// This is not inlined, so that the many variants of a kernel share one copy.
void store_exactly(const ExactBlock& block);

DEPUTY_KERNELS_END
