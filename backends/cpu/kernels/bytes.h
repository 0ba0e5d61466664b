// Converts results to the bytes of a quantized tensor. They are clamped, and floats are rounded to the nearest.
#pragma once

#include "deputy/cpu/kernels/simd.h"

DEPUTY_KERNELS_BEGIN

// On x86, narrowing several vectors takes few more instructions than narrowing one.
class ByteWriter {
 public:
  explicit HWY_INLINE ByteWriter(Clamp limits) : min_(splat(limits.min)), max_(splat(limits.max)) {}

  HWY_INLINE void store_one(Floats value, uint8_t* to, int lanes) const { store(clamp(value, min_, max_), to, lanes); }
  HWY_INLINE void store_one(Ints value, uint8_t* to, int lanes) const {
    store_low_bits(hn::Min(whole(max_), hn::Max(whole(min_), value)), to, lanes);
  }

  template <class Vector>
  HWY_INLINE void store_two(Vector first, Vector second, uint8_t* upper, uint8_t* lower, int lanes) const {
#if HWY_TARGET == HWY_AVX2
    if (HWY_LIKELY(lanes >= kLanes)) {
      const __m256i steps = above_least(first, second);
      const __m128i mixed = _mm_packus_epi16(_mm256_castsi256_si128(steps), _mm256_extracti128_si256(steps, 1));
      const __m128i bytes = _mm_add_epi8(_mm_shuffle_epi32(mixed, 0xd8), _mm256_castsi256_si128(least_bytes()));
      _mm_storel_pi(reinterpret_cast<__m64*>(upper), _mm_castsi128_ps(bytes));
      return _mm_storeh_pi(reinterpret_cast<__m64*>(lower), _mm_castsi128_ps(bytes));
    }
#elif HWY_TARGET == HWY_AVX3
    if (HWY_LIKELY(lanes >= kLanes)) {
      const __m512i steps = above_least(first, second);
      const __m256i bytes = _mm512_castsi512_si256(in_order(steps, steps));
      _mm_storeu_si128(reinterpret_cast<__m128i*>(upper), _mm256_castsi256_si128(bytes));
      return _mm_storeu_si128(reinterpret_cast<__m128i*>(lower), _mm256_extracti128_si256(bytes, 1));
    }
#endif
    store_one(first, upper, lanes);
    store_one(second, lower, lanes);
  }

  // The first two go to `upper`, and the others to `lower`.
  template <class Vector>
  HWY_INLINE void store_four(const Vector (&values)[4], uint8_t* upper, uint8_t* lower) const {
#if HWY_TARGET == HWY_AVX2
    const __m256i steps = _mm256_packus_epi16(above_least(values[0], values[1]), above_least(values[2], values[3]));
    const __m256i mixed = _mm256_add_epi8(steps, least_bytes());
    const __m128i fronts = _mm256_castsi256_si128(mixed), backs = _mm256_extracti128_si256(mixed, 1);
    _mm_storeu_si128(reinterpret_cast<__m128i*>(upper), _mm_unpacklo_epi32(fronts, backs));
    _mm_storeu_si128(reinterpret_cast<__m128i*>(lower), _mm_unpackhi_epi32(fronts, backs));
#elif HWY_TARGET == HWY_AVX3
    const __m512i bytes = in_order(above_least(values[0], values[1]), above_least(values[2], values[3]));
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(upper), _mm512_castsi512_si256(bytes));
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(lower), _mm512_extracti64x4_epi64(bytes, 1));
#else
    DEPUTY_UNROLL for (ptrdiff_t v = 0; v < 4; ++v)
        store_one(values[v], (v < 2 ? upper : lower) + v % 2 * kLanes, kLanes);
#endif
  }

 private:
#if HWY_TARGET == HWY_AVX2
  static HWY_INLINE Ints whole(Floats value) { return Ints{_mm256_cvtps_epi32(value.raw)}; }

  HWY_INLINE __m256i capped(Floats value) const { return whole(hn::Min(max_, value)).raw; }
  HWY_INLINE __m256i capped(Ints value) const { return hn::Min(whole(max_), value).raw; }
  HWY_INLINE __m256i least_bytes() const { return _mm256_shuffle_epi8(whole(min_).raw, _mm256_setzero_si256()); }

  // Narrows to 16 bits, with an offset such that the saturation of the next pack clamps them from below.
  template <class Vector>
  HWY_INLINE __m256i above_least(Vector first, Vector second) const {
    const __m256i least = _mm256_packs_epi32(whole(min_).raw, whole(min_).raw);
    return _mm256_subs_epi16(_mm256_packs_epi32(capped(first), capped(second)), least);
  }
#elif HWY_TARGET == HWY_AVX3
  static HWY_INLINE Ints whole(Floats value) { return Ints{_mm512_cvtps_epi32(value.raw)}; }

  // A float beyond 32 bits would convert to the least integer.
  HWY_INLINE __m512i integers(Floats value) const { return whole(hn::Min(max_, value)).raw; }
  static HWY_INLINE __m512i integers(Ints value) { return value.raw; }
  static HWY_INLINE __m512i as_bytes(Floats limit) { return _mm512_shuffle_epi8(whole(limit).raw, __m512i{}); }

  template <class Vector>
  HWY_INLINE __m512i above_least(Vector first, Vector second) const {
    const __m512i least = _mm512_packs_epi32(whole(min_).raw, whole(min_).raw);
    return _mm512_subs_epi16(_mm512_packs_epi32(integers(first), integers(second)), least);
  }

  // The bytes of four vectors. Packing works within each quarter of a register, which the permutation undoes.
  HWY_INLINE __m512i in_order(__m512i front, __m512i back) const {
    const __m512i steps = _mm512_min_epu8(_mm512_packus_epi16(front, back), as_bytes(max_ - min_));
    const __m512i order = _mm512_set_epi32(15, 11, 7, 3, 14, 10, 6, 2, 13, 9, 5, 1, 12, 8, 4, 0);
    return _mm512_permutexvar_epi32(order, _mm512_add_epi8(steps, as_bytes(min_)));
  }
#else
  static HWY_INLINE Ints whole(Floats value) { return hn::ConvertTo(kInts, value); }
#endif

  Floats min_;
  Floats max_;
};

DEPUTY_KERNELS_END
