// Fixed-point arithmetic on vectors, in which every rounding is part of the result. Qm has m integer bits.
#pragma once

#include "deputy/cpu/kernels/simd.h"

DEPUTY_KERNELS_BEGIN

// As many 16-bit numbers as a vector has Ints.
inline constexpr auto kFixed = kNarrow<int16_t>;
using Fixed = hn::Vec<decltype(kFixed)>;

HWY_INLINE Ints ints(int32_t value) { return hn::Set(kInts, value); }
HWY_INLINE Fixed fixed(int value) { return hn::Set(kFixed, static_cast<int16_t>(value)); }
HWY_INLINE Fixed saturated(Ints value) { return hn::DemoteTo(kFixed, value); }
HWY_INLINE Ints widened(Fixed value) { return hn::PromoteTo(kInts, value); }

HWY_INLINE Ints clamp(Ints value, Clamp limits) {
  return hn::Min(ints(static_cast<int32_t>(limits.max)), hn::Max(ints(static_cast<int32_t>(limits.min)), value));
}

// value / 2^bits, with ties away from zero. The magnitude is unsigned, so that adding the half cannot overflow.
HWY_INLINE Ints rounding_shift(Ints value, int bits) {
  constexpr auto kUnsigned = kNarrow<uint32_t>;
  const auto magnitude = hn::BitCast(kUnsigned, hn::Abs(value)) + hn::Set(kUnsigned, (1u << bits) >> 1);
  const Ints sign = hn::BroadcastSignBit(value);
  return (hn::BitCast(kInts, hn::ShiftRightSame(magnitude, bits)) ^ sign) - sign;
}

HWY_INLINE Ints rounding_shift(Ints value, Ints bits) {
  constexpr auto kUnsigned = kNarrow<uint32_t>;
  const auto count = hn::BitCast(kUnsigned, bits);
  const auto magnitude = hn::BitCast(kUnsigned, hn::Abs(value)) + hn::ShiftRight<1>(hn::Set(kUnsigned, 1) << count);
  const Ints sign = hn::BroadcastSignBit(value);
  return (hn::BitCast(kInts, magnitude >> count) ^ sign) - sign;
}

// value * mantissa / 2^31, with ties upward. Halved and rounded down, it takes one instruction fewer.
template <bool Halved = false>
HWY_INLINE Ints high_product(Ints value, Ints mantissa) {
  constexpr hn::ScalableTag<uint64_t> kLongs;
  const Ints odd_values = hn::BitCast(kInts, hn::ShiftRight<32>(hn::BitCast(kLongs, value)));
  const Ints odd_mantissas = hn::BitCast(kInts, hn::ShiftRight<32>(hn::BitCast(kLongs, mantissa)));
  const auto half = hn::Set(kLongs, 1 << 30);
  const auto even = hn::BitCast(kLongs, hn::MulEven(value, mantissa)) + half;
  const auto odd = hn::BitCast(kLongs, hn::MulEven(odd_values, odd_mantissas)) + half;
#if HWY_TARGET == HWY_AVX3
  if constexpr (Halved) return Ints{_mm512_mask_shuffle_epi32(odd.raw, 0x5555, even.raw, _MM_PERM_DDBB)};
#endif
  constexpr int kDropped = Halved ? 32 : 31;
  return hn::OddEven(hn::BitCast(kInts, Halved ? odd : odd + odd), hn::BitCast(kInts, hn::ShiftRight<kDropped>(even)));
}

// value * factor. Exact within 18 bits; a result beyond them is only certain to stay beyond them.
HWY_INLINE Ints rescale(Ints value, FixedFactor factor) {
  if (factor.exponent > 0) {
    const int32_t most = INT32_MAX >> factor.exponent;
    value = hn::ShiftLeftSame(hn::Min(ints(most), hn::Max(ints(-most), value)), factor.exponent);
  }
  const Ints product = high_product(value, ints(factor.mantissa));
  return factor.exponent < 0 ? rounding_shift(product, -factor.exponent) : product;
}

// a + b, for a `b` of any size, within 16 bits.
HWY_INLINE Fixed saturating_add(Fixed a, Ints b) { return saturated(widened(a) + clamp(b, {-0x1p16f, 0x1p16f})); }

HWY_INLINE Fixed times(Fixed a, Fixed b) { return hn::MulFixedPoint15(a, b); }
HWY_INLINE Fixed doubled(Fixed value) { return hn::SaturatedAdd(value, value); }

// e^-|x| in Q0, for x other than 0. A series about -1/8 covers the last quarter, and each bit of the number of whole
// quarters is a known factor.
HWY_INLINE Fixed falling_exp(Fixed x, int integer_bits) {
  constexpr int16_t kAtMinusAnEighth = 28918;
  constexpr int16_t kThird = 10923;
  constexpr int16_t kFactors[] = {25520, 19875, 12055, 4435, 600, 11, 0, 0, 0};  // e^(-1/4), e^(-1/2), e^-1, ...
  const int quarter = 1 << (13 - integer_bits);
  const Fixed exponent = hn::Min(x, hn::Neg(x));
  const Fixed last = exponent | fixed(-quarter);

  const Fixed d = hn::ShiftLeftSame(last, integer_bits) + fixed(1 << 12);
  const Fixed square = times(d, d);
  const Fixed third_and_fourth = times(square, d) + hn::ShiftRight<2>(times(square, square) + fixed(2));
  const Fixed beyond_linear = hn::ShiftRight<1>(times(third_and_fourth, fixed(kThird)) + square + fixed(1));
  Fixed result = hn::SaturatedAdd(fixed(kAtMinusAnEighth), times(fixed(kAtMinusAnEighth), d + beyond_linear));

  const Fixed whole = last - exponent;
  for (int bit = 0; bit < integer_bits + 2; ++bit) {
    result = hn::IfThenElse(hn::TestBit(whole, fixed(quarter << bit)), times(result, fixed(kFactors[bit])), result);
  }
  return result;
}

// 2 / (1 + x) in Q2, for x >= 0 in Q0, by Newton's method from the line 48/17 - 32/17 d.
HWY_INLINE Fixed twice_inverse_of_one_plus(Fixed x) {
  const Fixed d = hn::ShiftRight<1>(x) + fixed(1 << 14);
  Fixed inverse = fixed(23130) + times(d, fixed(-15420));
  DEPUTY_UNROLL for (int step = 0; step < 3; ++step) {
    inverse += hn::ShiftLeft<2>(times(inverse, fixed(1 << 13) - times(d, inverse)));
  }
  return inverse;
}

// From Q3 to Q0.
HWY_INLINE Fixed logistic(Fixed x) {
  const Fixed upper = doubled(twice_inverse_of_one_plus(falling_exp(x, 3)));
  return hn::IfThenElse(x == fixed(0), fixed(1 << 14), hn::IfThenElse(x < fixed(0), fixed(INT16_MAX) - upper, upper));
}

// To Q0, from up to 6 integer bits.
HWY_INLINE Fixed tanh(Fixed x, int integer_bits) {
  const Fixed upper = doubled(doubled(twice_inverse_of_one_plus(falling_exp(x, integer_bits + 1)) - fixed(1 << 13)));
  return hn::IfThenZeroElse(x == fixed(0), hn::IfThenElse(x < fixed(0), hn::Neg(upper), upper));
}

DEPUTY_KERNELS_END
