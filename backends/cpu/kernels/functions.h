// Transcendental functions on vectors, each within a few units in the last place, or 2e-7 near zero.
#pragma once

#include <cmath>

#include <hwy/contrib/math/math-inl.h>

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

// The sine or the cosine. Highway's hold up to 39000, and the C library does the rest. That is chosen lane by lane,
// since a value's neighbours depend on the number of threads.
template <bool Cosine>
HWY_INLINE Floats wave(Floats x) {
  const auto is_near = hn::Abs(x) < splat(30000);
  const Floats near = hn::IfThenElseZero(is_near, x), result = Cosine ? hn::Cos(kFloats, near) : hn::Sin(kFloats, near);
  if (HWY_LIKELY(hn::AllTrue(kFloats, is_near))) return result;
  float values[kLanes];
  store(x, values);
  for (float& value : values) value = Cosine ? std::cos(value) : std::sin(value);
  return hn::IfThenElse(is_near, result, load(values));
}

HWY_INLINE Floats logistic(Floats x) {
  const Floats e = exp_nonpositive(hn::Or(x, hn::SignBit(kFloats)));
  return hn::IfThenElse(x > splat(0), splat(1), e) / (splat(1) + e);
}

// This and the next are x P(x^2) / Q(x^2), fitted for the least greatest error up to where the function levels off.
// Beyond that the quotient stays as it is, and the result runs into its limit.
HWY_INLINE Floats tanh(Floats x) {
  const Floats square = hn::Min(x * x, splat(8.5f * 8.5f));
  const Floats p = polynomial(square, 1.f, 0.134158596f, 0.00353707909f, 2.12993909e-5f, 1.43330343e-8f);
  const Floats q = polynomial(square, 1.f, 0.467491865f, 0.026034493f, 3.35377321e-4f, 8.17189232e-7f);
  return clamp(x * p / q, splat(-1), splat(1));
}

// The normal distribution function.
HWY_INLINE Floats normal_cdf(Floats x) {
  const Floats square = hn::Min(x * x, splat(5.4f * 5.4f));
  const Floats p =
      polynomial(square, 0.398942292f, 0.0331612788f, 0.0046373345f, 1.62065524e-4f, 6.33487934e-6f, 2.34983748e-8f);
  const Floats q = polynomial(square, 1.f, 0.249789432f, 0.0282562934f, 0.00184642314f, 7.16210488e-5f, 1.21794608e-6f);
  return clamp(hn::MulAdd(x, p / q, splat(0.5f)), splat(0), splat(1));
}

DEPUTY_KERNELS_END
