#include "deputy/cpu/kernels/exact.h"

#include <cmath>

DEPUTY_KERNELS_BEGIN
namespace {

HWY_INLINE Ints in_double(const int32_t* sums, const double* factors) {
  int32_t steps[kLanes];
  for (int i = 0; i < kLanes; ++i) {
    constexpr double kJustUnderHalf = 0x1.fffffffffffffp-2, kFar = 1 << 20;
    const double real = std::clamp(sums[i] * factors[i], -kFar, kFar);
    steps[i] = static_cast<int32_t>(real + std::copysign(kJustUnderHalf, real));
  }
  return load_ints(steps);
}

}  // namespace

void store_exactly(const ExactBlock& given) {
  const ExactBlock block = given;
  for (int column = 0; column < block.columns; column += kLanes) {
    const ExactFactors factors = block.factors.from(column);
    const ExactRescale rescale(factors, block.zero_point, block.clamp);
    const int32_t* sums = block.sums + column;
    uint8_t* out = static_cast<uint8_t*>(block.out) + column;
    for (int row = 0; row < block.rows; ++row, sums += block.sums_stride, out += block.out_stride) {
      if (HWY_UNLIKELY(factors.reals != nullptr)) {
        rescale.store_steps(in_double(sums, factors.reals), out, block.columns - column);
      } else {
        rescale.store(load_ints(sums), out, block.columns - column);
      }
    }
  }
}

DEPUTY_KERNELS_END
