// The vocabulary of the kernels, over Highway. DEPUTY_ISA names the instruction set of this compilation.
//
// Wider instructions are switched on by DEPUTY_KERNELS_BEGIN, not by compiler flags. With flags, the standard library's
// inline functions would be compiled with them too, and the linker might pick that copy for everybody.
#pragma once

#include <algorithm>
#include <cstring>
#include <limits>
#include <type_traits>

#include <hwy/highway.h>

#include "deputy/cpu/kernels/kernels.h"

#define DEPUTY_KERNELS_BEGIN \
  HWY_BEFORE_NAMESPACE();    \
  namespace deputy::cpu::DEPUTY_ISA {
#define DEPUTY_KERNELS_END \
  }                        \
  HWY_AFTER_NAMESPACE();

// For loops of a constant length over arrays that must end up in registers.
#ifndef DEPUTY_UNROLL
#define DEPUTY_UNROLL _Pragma("GCC unroll 32")
#endif

// A lambda gets neither the instruction set nor the inlining of the function around it.
#define DEPUTY_LAMBDA HWY_ATTR __attribute__((always_inline))

DEPUTY_KERNELS_BEGIN

namespace hn = hwy::HWY_NAMESPACE;

inline constexpr hn::ScalableTag<float> kFloats;
inline constexpr hn::ScalableTag<int32_t> kInts;
inline constexpr hn::ScalableTag<int16_t> kShorts;
inline constexpr hn::ScalableTag<uint8_t> kBytes;
inline constexpr int kLanes = static_cast<int>(hn::MaxLanes(kFloats));

using Floats = hn::Vec<decltype(kFloats)>;
using Ints = hn::Vec<decltype(kInts)>;
using Shorts = hn::Vec<decltype(kShorts)>;

// As many T as a vector has floats.
template <class T>
inline constexpr hn::Rebind<T, hn::ScalableTag<float>> kNarrow;

HWY_INLINE Floats splat(float value) { return hn::Set(kFloats, value); }

template <class T>
HWY_INLINE Ints load_ints(const T* from) {
  if constexpr (std::is_same_v<T, int32_t>) {
    return hn::LoadU(kInts, from);
  } else {
    return hn::PromoteTo(kInts, hn::LoadU(kNarrow<T>, from));
  }
}

template <class T>
HWY_INLINE Floats load(const T* from) {
  if constexpr (std::is_same_v<T, float>) {
    return hn::LoadU(kFloats, from);
  } else {
    return hn::ConvertTo(kFloats, load_ints(from));
  }
}

// The lanes from `count` on become `filler`.
HWY_INLINE Floats first_lanes(Floats value, ptrdiff_t count, float filler) {
  return HWY_LIKELY(count >= kLanes) ? value : hn::IfThenElse(hn::FirstN(kFloats, count), value, splat(filler));
}

// The first `count` lanes, in halves, quarters and so on: masked stores are slow on AMD and absent on Arm.
template <class D>
HWY_INLINE void store_lanes(D tag, hn::Vec<D> value, hn::TFromD<D>* to, int count) {
  constexpr int kCount = static_cast<int>(hn::MaxLanes(D()));
  if (HWY_LIKELY(count >= kCount)) return hn::StoreU(value, tag, to);
  if constexpr (kCount > 1) {
    constexpr hn::Half<D> kHalf;
    auto rest = hn::LowerHalf(kHalf, value);
    if (count > kCount / 2) {
      hn::StoreU(rest, kHalf, to);
      rest = hn::UpperHalf(kHalf, value);
      to += kCount / 2;
      count -= kCount / 2;
    }
    store_lanes(kHalf, rest, to, count);
  }
}

// The first `count` lanes, and zeros. For memory that is being written: what follows them may be another thread's.
template <class D>
HWY_INLINE hn::Vec<D> load_lanes(D tag, const hn::TFromD<D>* from, int count) {
  constexpr int kCount = static_cast<int>(hn::MaxLanes(D()));
  if constexpr (kCount > 1) {
    constexpr hn::Half<D> kHalf;
    if (count < kCount) {
      const int whole = count > kCount / 2 ? kCount / 2 : 0;
      const auto rest = load_lanes(kHalf, from + whole, count - whole);
      return whole > 0 ? hn::Combine(tag, rest, hn::LoadU(kHalf, from)) : hn::ZeroExtendVector(tag, rest);
    }
  }
  return hn::LoadU(tag, from);
}

// This is not inlined, since every elementwise kernel would hold one or two copies.
template <class T>
HWY_NOINLINE Floats load_tail(const T* from, int count) {
  if constexpr (std::is_same_v<T, float>) {
    return load_lanes(kFloats, from, count);
  } else {
    return hn::ConvertTo(kFloats, hn::PromoteTo(kInts, load_lanes(kNarrow<T>, from, count)));
  }
}

// Adding this to a float below 2^22 rounds it to an integer, and leaves that integer in the low bits.
inline constexpr float kRoundingBias = 0x1.8p23f;

template <class T>
HWY_INLINE void store_low_bits(Ints value, T* to, int count) {
  using Bits = std::make_unsigned_t<T>;
  const auto bits = hn::TruncateTo(kNarrow<Bits>, hn::BitCast(kNarrow<uint32_t>, value));
  store_lanes(kNarrow<Bits>, bits, reinterpret_cast<Bits*>(to), count);
}

// Stores at least one lane. A value stored as an integer is rounded, and must be in its type's range.
template <class T>
HWY_INLINE void store(Floats value, T* to, int count = kLanes) {
  if constexpr (std::is_same_v<T, float>) {
    store_lanes(kFloats, value, to, count);
  } else {
    store_low_bits(hn::BitCast(kInts, value + splat(kRoundingBias)), to, count);
  }
}

// Rounds to a whole number, with ties away from zero.
HWY_INLINE Floats round_away(Floats value) {
  constexpr float kJustUnderHalf = 0x1.fffffep-2f;
  return hn::Trunc(value + hn::CopySignToAbs(splat(kJustUnderHalf), value));
}

// In this order of operands, x86 passes a NaN on.
HWY_INLINE Floats clamp(Floats value, Floats min, Floats max) { return hn::Min(max, hn::Max(min, value)); }

// Integer sums that a loop carries. As Ints, which are 64-bit lanes to the compiler, GCC gives each two registers.
using Sums = int32_t __attribute__((vector_size(sizeof(Ints))));

HWY_INLINE Sums as_sums(Ints value) { return reinterpret_cast<Sums>(value.raw); }
HWY_INLINE Ints as_ints(Sums value) { return Ints{reinterpret_cast<decltype(Ints::raw)>(value)}; }

// Makes the compiler put a value in a register here, and forget what it is.
template <class Raw>
HWY_INLINE void pin(Raw& value) {
#if HWY_ARCH_X86
  asm volatile("" : "+v"(value));
#else
  asm volatile("" : "+w"(value));
#endif
}

// a[2i] * b[2i] + a[2i + 1] * b[2i + 1], exactly.
HWY_INLINE Sums pair_products(Shorts a, Shorts b) {
  Ints second = hn::Zero(kInts);
  const Ints first = hn::ReorderWidenMulAccumulate(kInts, a, b, hn::Zero(kInts), second);
  return as_sums(hn::RearrangeToOddPlusEven(first, second));
}

// The entries of the kernel table, which the other files define.
GemmKernel select_gemm(Packing weights, Format out);
WinogradKernels select_winograd(Format format, int tile);
DepthwiseKernel select_depthwise(Format in, Format out, DepthwiseWindow window);
MapKernel select_map(Function function, Format in, Format out);
MapKernel select_integer_map(Function function, Format out);  // the part of select_map() for int32
PoolKernel select_pool(Pooling pooling, Format format);
ResizeKernel select_resize(Format format);
LstmKernel select_lstm(Format format);
RowDotsKernel select_row_dots(Format format);
void dots(const DotsArgs& args);
void widen(Format format, const void* in, int zero_point, int16_t* out, ptrdiff_t count);
Clamp range(const float* in, ptrdiff_t count);
void quantize(const float* in, Affine encode, Clamp limits, int16_t* out, ptrdiff_t count);
float sum(const float* in, ptrdiff_t count);
int index_of_largest(const float* in, float sign, int count);
void softmax(const SoftmaxArgs& args);
void magnitudes(const float* in, float* out, int count);
void requantize(const int32_t* sums, Requantization to, Format format, void* out, int count);
void unpool(const UnpoolArgs& args);
void transpose(const void* in, ptrdiff_t in_stride, void* out, ptrdiff_t out_stride, int rows, int columns);
void select(const uint8_t* condition, MapOperand if_true, MapOperand if_false, size_t element_size, void* out,
            int count);
int64_t peak_benchmark(Format format, int64_t steps);

DEPUTY_KERNELS_END
