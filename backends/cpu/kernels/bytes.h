// From floats to the bytes of a quantized tensor: clamped, then rounded to the nearest.
#pragma once

#include "deputy/cpu/kernels/simd.h"

DEPUTY_KERNELS_BEGIN

// Narrowing is cheaper four vectors at a time, where no instruction narrows one.
class ByteWriter {
 public:
  explicit HWY_INLINE ByteWriter(Clamp limits) : min_(splat(limits.min)), max_(splat(limits.max)) {
#if HWY_TARGET == HWY_AVX2
    const __m256i least = _mm256_cvtps_epi32(min_.raw);
    least_ = _mm256_packs_epi32(least, least);
    least_bytes_ = _mm256_shuffle_epi8(least, _mm256_setzero_si256());
#endif
  }

  HWY_INLINE void store_one(Floats value, uint8_t* to, int lanes) const { store(clamp(value, min_, max_), to, lanes); }

  // The first two go to `upper`, and the others to `lower`.
  HWY_INLINE void store_four(const Floats (&values)[4], uint8_t* upper, uint8_t* lower) const {
#if HWY_TARGET == HWY_AVX2
    // Measured from the lower limit, a value is clamped by the saturation of the packs.
    __m256i halves[2];
    DEPUTY_UNROLL for (ptrdiff_t i = 0; i < 2; ++i) {
      const __m256i first = _mm256_cvtps_epi32(hn::Min(max_, values[2 * i]).raw);
      const __m256i second = _mm256_cvtps_epi32(hn::Min(max_, values[2 * i + 1]).raw);
      halves[i] = _mm256_subs_epi16(_mm256_packs_epi32(first, second), least_);
    }
    const __m256i mixed = _mm256_add_epi8(_mm256_packus_epi16(halves[0], halves[1]), least_bytes_);
    const __m128i fronts = _mm256_castsi256_si128(mixed), backs = _mm256_extracti128_si256(mixed, 1);
    _mm_storeu_si128(reinterpret_cast<__m128i*>(upper), _mm_unpacklo_epi32(fronts, backs));
    _mm_storeu_si128(reinterpret_cast<__m128i*>(lower), _mm_unpackhi_epi32(fronts, backs));
#else
    DEPUTY_UNROLL for (int v = 0; v < 4; ++v) store_one(values[v], (v < 2 ? upper : lower) + v % 2 * kLanes, kLanes);
#endif
  }

 private:
  Floats min_;
  Floats max_;
#if HWY_TARGET == HWY_AVX2
  __m256i least_;
  __m256i least_bytes_;
#endif
};

DEPUTY_KERNELS_END
