// The ways in which a matrix product reads its two operands. `half` is the first or the second vector of a panel.
#pragma once

#include "deputy/cpu/kernels/simd.h"

DEPUTY_KERNELS_BEGIN

// The low or the high four bits of sign-extended bytes, with their own sign.
template <class Vector>
HWY_INLINE Vector nibbles(Vector bytes, int half) {
  constexpr int kAbove = 8 * sizeof(hn::TFromV<Vector>) - 4;
  return half == 0 ? hn::ShiftRight<kAbove>(hn::ShiftLeft<kAbove>(bytes)) : hn::ShiftRight<4>(bytes);
}

// Broadcasts two or four consecutive depths to every lane.
HWY_INLINE Ints splat_four_bytes(const void* from) {
  int32_t bytes;
  std::memcpy(&bytes, from, sizeof bytes);
  return hn::Set(kInts, bytes);
}

struct FloatProduct {
  using A = float;
  using B = float;
  using Sum = Floats;
  static constexpr int kDepthStep = 1;
  static constexpr bool kHasBlocks = false;
  static constexpr bool kLooksAhead = true;  // its loop has a slot to spare for a prefetch

  static HWY_INLINE Floats load_a(const A* a) { return splat(*a); }
  static HWY_INLINE Floats load_b(const B* b, int half) { return load(b + half * kLanes); }
  static HWY_INLINE Sum accumulate(Sum sum, Floats a, Floats b) { return hn::MulAdd(a, b, sum); }
};

// Weights that become floats only in registers.
template <int Bits>
struct BlockProduct : FloatProduct {
  using B = int8_t;
  static constexpr bool kHasBlocks = true;
  static constexpr bool kLooksAhead = false;

  static HWY_INLINE Floats load_b(const B* b, int half) {
    return Bits == 8 ? load(b + half * kLanes) : hn::ConvertTo(kFloats, nibbles(load_ints(b), half));
  }
};

// 16-bit products, which cannot saturate. Weights stored as bytes cost two more instructions a step, and halve the
// memory traffic.
template <int Bits>
struct IntegerProduct {
  using A = int16_t;
  using B = std::conditional_t<Bits == 16, int16_t, int8_t>;
  using Sum = Sums;
  static constexpr int kDepthStep = 2;
  static constexpr bool kHasBlocks = false;
  static constexpr bool kLooksAhead = Bits == 8 && HWY_TARGET == HWY_AVX2;  // such layers wait for memory

  static HWY_INLINE Shorts load_a(const A* a) { return hn::BitCast(kShorts, splat_four_bytes(a)); }

  static HWY_INLINE Shorts load_b(const B* b, int half) {
    constexpr hn::Rebind<B, hn::ScalableTag<int16_t>> kStored;
    if constexpr (Bits == 16) {
      return hn::LoadU(kShorts, b + half * 2 * kLanes);
    } else if constexpr (Bits == 8) {
      return hn::PromoteTo(kShorts, hn::LoadU(kStored, b + half * 2 * kLanes));
    } else {
      return nibbles(hn::PromoteTo(kShorts, hn::LoadU(kStored, b)), half);
    }
  }

  static HWY_INLINE Sum accumulate(Sum sum, Shorts a, Shorts b) { return sum + pair_products(a, b); }
};

DEPUTY_KERNELS_END
