// The loop that measures a processor's peak rate of multiply-adds.
#pragma once

#include "deputy/cpu/kernels/products.h"

DEPUTY_KERNELS_BEGIN

template <class Product>
int64_t multiply_add_loop(int64_t steps) {
  constexpr int kChains = 12;  // as many as hide the latency of a product
  const typename Product::A zeros[Product::kDepthStep] = {};
  typename Product::Sum sums[kChains] = {};
  auto operand = Product::load_a(zeros);
  for (int64_t step = 0; step < steps; ++step) {
    DEPUTY_UNROLL for (auto& sum : sums) {
      pin(operand.raw);  // so that no product can be worked out once for all
      sum = Product::accumulate(sum, operand, operand);
    }
  }
  DEPUTY_UNROLL for (auto sum : sums) asm volatile("" : : "m"(sum));
  return steps * kChains * kLanes * Product::kDepthStep;
}

DEPUTY_KERNELS_END
