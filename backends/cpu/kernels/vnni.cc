// AVX-512's kernels, with the integer products of its VNNI extension, which add into 32 bits and never saturate.
//
// The two instructions are written out: Highway has them only in a target that needs more than Cascade Lake has.
#include "deputy/cpu/kernels/gemm.h"
#include "deputy/cpu/kernels/peak.h"
#include "deputy/cpu/kernels/table.h"

DEPUTY_KERNELS_BEGIN
namespace {

template <int Bits>
struct PairProduct : IntegerProduct<Bits> {
  static HWY_INLINE Sums accumulate(Sums sum, Shorts a, Shorts b) {
    asm("vpdpwssd %2, %1, %0" : "+v"(sum) : "v"(a.raw), "v"(b.raw));
    return sum;
  }
};

struct ByteDotProduct {
  using A = uint8_t;
  using B = int8_t;
  using Sum = Sums;
  static constexpr int kDepthStep = 4;
  static constexpr bool kHasBlocks = false;
  static constexpr bool kLooksAhead = true;

  static HWY_INLINE Ints load_a(const A* a) { return splat_four_bytes(a); }

  static HWY_INLINE Ints load_b(const B* b, int half) {
    return load_ints(reinterpret_cast<const int32_t*>(b) + half * kLanes);
  }

  static HWY_INLINE Sums accumulate(Sums sum, Ints a, Ints b) {
    asm("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(a.raw), "v"(b.raw));
    return sum;
  }
};

// The combinations that are left out are rare, or use byte dot products.
GemmKernel select_with_vnni(Packing weights, Format out) {
  if (weights == Packing::byte_dot) return is_byte(out) ? gemm<ByteDotProduct, uint8_t> : gemm<ByteDotProduct, float>;
  if (weights == Packing::int16 && is_byte(out)) return gemm<PairProduct<16>, uint8_t>;
  if (weights == Packing::int16 && out == Format::int32) return gemm<PairProduct<16>, int32_t>;
  if (weights == Packing::int8 && out == Format::int16) return gemm<PairProduct<8>, int16_t>;
  if (weights == Packing::int4 && out == Format::f32) return gemm<PairProduct<4>, float>;
  return select_gemm(weights, out);
}

void to_unsigned(Format format, const void* in, int offset, uint8_t* out, ptrdiff_t count) {
  if (is_byte(format)) {
    const auto added = hn::Set(kBytes, static_cast<uint8_t>(offset));
    for (ptrdiff_t i = 0; i < count; i += 4 * kLanes)
      hn::StoreU(hn::LoadU(kBytes, static_cast<const uint8_t*>(in) + i) + added, kBytes, out + i);
    return;
  }
  constexpr hn::Rebind<uint8_t, hn::ScalableTag<int16_t>> kHalf;
  const Shorts added = hn::Set(kShorts, static_cast<int16_t>(offset));
  for (ptrdiff_t i = 0; i < count; i += 2 * kLanes)
    hn::StoreU(hn::DemoteTo(kHalf, hn::LoadU(kShorts, static_cast<const int16_t*>(in) + i) + added), kHalf, out + i);
}

int64_t peak_benchmark_with_vnni(Format format, int64_t steps) {
  return format == Format::f32 ? peak_benchmark(format, steps) : multiply_add_loop<ByteDotProduct>(steps);
}

}  // namespace

extern constexpr Kernels kVnniKernels = [] {
  Kernels kernels = kTable;
  kernels.name = "avx512vnni";
  kernels.gemm = select_with_vnni;
  kernels.to_unsigned = to_unsigned;
  kernels.peak_benchmark = peak_benchmark_with_vnni;
  return kernels;
}();

DEPUTY_KERNELS_END
