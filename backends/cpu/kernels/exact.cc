#include <cmath>

#include "deputy/cpu/kernels/fixed_point.h"

DEPUTY_KERNELS_BEGIN
namespace {

HWY_INLINE Floats in_double(const int32_t* sums, const double* factors) {
  float steps[kLanes];
  for (int i = 0; i < kLanes; ++i) {
    constexpr double kJustUnderHalf = 0x1.fffffffffffffp-2, kFar = 1 << 20;
    const double real = std::clamp(sums[i] * factors[i], -kFar, kFar);
    steps[i] = static_cast<float>(static_cast<int32_t>(real + std::copysign(kJustUnderHalf, real)));
  }
  return load(steps);
}

}  // namespace

void store_exactly(const ExactBlock& given) {
  const ExactBlock block = given;
  for (int column = 0; column < block.columns; column += kLanes) {
    const Ints mantissa = load_ints(block.factors.mantissas + column),
               exponent = load_ints(block.factors.exponents + column);
    const Ints left = hn::Max(exponent, ints(0)), right = left - exponent, most = ints(INT32_MAX) >> left;
    for (ptrdiff_t row = 0; row < block.rows; ++row) {
      const int32_t* sums = block.sums + row * block.sums_stride + column;
      const Ints raised = hn::Min(most, hn::Max(hn::Neg(most), load_ints(sums))) << left;
      const Floats steps = block.factors.reals != nullptr
                               ? in_double(sums, block.factors.reals + column)
                               : hn::ConvertTo(kFloats, rounding_shift(high_product(raised, mantissa), right));
      store(clamp(steps + splat(block.zero_point), splat(block.clamp.min), splat(block.clamp.max)),
            static_cast<uint8_t*>(block.out) + row * block.out_stride + column, block.columns - column);
    }
  }
}

DEPUTY_KERNELS_END
