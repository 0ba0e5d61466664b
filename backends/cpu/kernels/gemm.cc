#include "deputy/cpu/kernels/gemm.h"

DEPUTY_KERNELS_BEGIN
namespace {

template <int Bits>
GemmKernel select_for_integers(Format out) {
  using Product = IntegerProduct<Bits>;
  if (is_byte(out)) return gemm<Product, uint8_t>;
  if (out == Format::f32) return gemm<Product, float>;
  if constexpr (Bits <= 8) {
    if (out == Format::int16) return gemm<Product, int16_t>;
  }
  if constexpr (Bits >= 8) {
    if (out == Format::int32) return gemm<Product, int32_t>;
  }
  return nullptr;
}

}  // namespace

GemmKernel select_gemm(Packing weights, Format out) {
  switch (weights) {
    case Packing::f32: return gemm<FloatProduct, float>;
    case Packing::int16: return select_for_integers<16>(out);
    case Packing::int8: return select_for_integers<8>(out);
    case Packing::int4: return select_for_integers<4>(out);
    case Packing::byte_dot: return nullptr;
    case Packing::int8_blocks: return gemm<BlockProduct<8>, float>;
    case Packing::int4_blocks: return gemm<BlockProduct<4>, float>;
  }
  return nullptr;
}

DEPUTY_KERNELS_END
