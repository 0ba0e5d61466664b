// Transcendental functions on vectors, each within a few units in the last place, or 2e-7 near zero.
#pragma once

#include "deputy/cpu/kernels/simd.h"

DEPUTY_KERNELS_BEGIN

inline constexpr float kInfinity = std::numeric_limits<float>::infinity();

// c0 + c1 x + c2 x^2 + ...
template <class... Rest>
HWY_INLINE Floats polynomial(Floats x, float c0, Rest... rest) {
  if constexpr (sizeof...(Rest) == 0) {
    return splat(c0);
  } else {
    return hn::MulAdd(polynomial(x, rest...), x, splat(c0));
  }
}

// e^x for x <= 0, as 2^n e^r with |r| <= ln(2) / 2. Knowing the sign saves the handling of overflow.
HWY_INLINE Floats exp_nonpositive(Floats x) {
  constexpr float kSmallest = -87.33f;  // below this the result is no normal float
  const Floats biased = hn::MulAdd(x, splat(1.44269504f), splat(kRoundingBias + 127));
  const Floats n = biased - splat(kRoundingBias + 127);
  const Floats power = hn::BitCast(kFloats, hn::ShiftLeft<23>(hn::BitCast(kInts, biased)));
  // ln(2) in two parts, the first so short that its product with n is exact.
  const Floats r = hn::MulAdd(n, splat(2.12194440e-4f), hn::MulAdd(n, splat(-0.693359375f), x));
  const Floats series = polynomial(r, 1.f, 1.f, 1.f / 2, 1.f / 6, 1.f / 24, 1.f / 120, 1.f / 720);
  return hn::IfThenZeroElse(x < splat(kSmallest), series * power);
}

HWY_INLINE Floats exp(Floats x) {
  const Floats small = exp_nonpositive(hn::Abs(x) * splat(-0.5f));
  const Floats root = hn::IfThenElse(x > splat(0), splat(1) / small, small);
  return root * root;
}

// With x = 2^n m and m within a factor of sqrt(2) of 1, ln(m) is 2 artanh((m - 1) / (m + 1)).
HWY_INLINE Floats log(Floats x) {
  const Ints bits = hn::BitCast(kInts, x);
  const Ints n = hn::ShiftRight<23>(bits - hn::BitCast(kInts, splat(0.70710678f)));
  const Floats m = hn::BitCast(kFloats, bits - hn::ShiftLeft<23>(n));
  const Floats s = (m - splat(1)) / (m + splat(1));
  const Floats series = s * polynomial(s * s, 2.f, 2.f / 3, 2.f / 5, 2.f / 7, 2.f / 9);
  const Floats result = hn::MulAdd(hn::ConvertTo(kFloats, n), splat(0.69314718f), series);
  const auto is_ordinary = hn::And(x > splat(0), x < splat(kInfinity));
  // The root is NaN below zero, and keeps infinity.
  return hn::IfThenElse(is_ordinary, result, hn::IfThenElse(x == splat(0), splat(-kInfinity), hn::Sqrt(x)));
}

HWY_INLINE Floats logistic(Floats x) {
  const Floats e = exp_nonpositive(hn::Or(x, hn::SignBit(kFloats)));
  return hn::IfThenElse(x > splat(0), splat(1), e) / (splat(1) + e);
}

HWY_INLINE Floats tanh(Floats x) {
  const Floats size = hn::Abs(x);
  const Floats e = exp_nonpositive(size * splat(-2));
  const Floats far = (splat(1) - e) / (splat(1) + e);
  const Floats near = size * polynomial(x * x, 1.f, -1.f / 3, 2.f / 15, -17.f / 315, 62.f / 2835);  // 1 - e cancels
  return hn::CopySignToAbs(hn::IfThenElse(size < splat(0.25f), near, far), x);
}

// The normal distribution function, from formula 7.1.26 of Abramowitz and Stegun's handbook.
HWY_INLINE Floats normal_cdf(Floats x) {
  const Floats t = splat(1) / hn::MulAdd(hn::Abs(x), splat(0.3275911f * 0.70710678f), splat(1));
  const Floats series = polynomial(t, 0.254829592f, -0.284496736f, 1.421413741f, -1.453152027f, 1.061405429f);
  const Floats tail = series * t * splat(0.5f) * exp_nonpositive(x * x * splat(-0.5f));
  return hn::IfThenElse(x > splat(0), splat(1) - tail, tail);
}

DEPUTY_KERNELS_END
