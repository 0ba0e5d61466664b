// The loops that show what a processor can do at best.
#include "deputy/cpu/kernels/products.h"

DEPUTY_KERNELS_BEGIN
namespace {

constexpr int kChains = 12;  // as many as hide the latency of a product

template <class Product>
int64_t keep_busy(int64_t steps) {
  typename Product::A operands[2 * kChains] = {};
  typename Product::Sum sums[kChains] = {};
  for (int64_t step = 0; step < steps; ++step) {
    const typename Product::A* from = operands;
    asm volatile("" : "+r"(from) : : "memory");  // so that no product can be worked out once for all
    const auto left = Product::load_a(from);
    DEPUTY_UNROLL for (int i = 0; i < kChains; ++i) sums[i] =
        Product::accumulate(sums[i], left, Product::load_a(from + i + 1));
  }
  DEPUTY_UNROLL for (auto sum : sums) asm volatile("" : : "m"(sum));
  return steps * kChains * kLanes * Product::kDepthStep;
}

}  // namespace

int64_t multiply_in_vain(Format format, int64_t steps) {
  return format == Format::f32 ? keep_busy<FloatProduct>(steps) : keep_busy<IntegerProduct<16>>(steps);
}

DEPUTY_KERNELS_END
