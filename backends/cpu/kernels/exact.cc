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

// `Vectors` vectors of columns, two rows at a time; a last odd row is its own partner. False if their factors are not
// the usual ones.
template <int Vectors>
HWY_INLINE bool store_pairs(const ExactBlock& block, int column) {
  const auto store_all = [&](auto rescale) DEPUTY_LAMBDA {
    const auto scaled = [&](int v, const int32_t* row)
                            DEPUTY_LAMBDA { return rescale(v, load_ints(row + v * kLanes)); };
    const ByteWriter writer(block.clamp);
    const int lanes = block.columns - column;
    const int32_t* sums = block.sums + column;
    uint8_t* out = static_cast<uint8_t*>(block.out) + column;
    ptrdiff_t sums_stride = block.sums_stride, out_stride = block.out_stride;
    for (int left = block.rows; left > 0; left -= 2, sums += 2 * sums_stride, out += 2 * out_stride) {
      if (left == 1) sums_stride = out_stride = 0;
      const int32_t* lower = sums + sums_stride;
      if constexpr (Vectors == 1) {
        writer.store_two(scaled(0, sums), scaled(0, lower), out, out + out_stride, lanes);
      } else {
        writer.store_four<Ints>({scaled(0, sums), scaled(1, sums), scaled(0, lower), scaled(1, lower)}, out,
                                out + out_stride);
      }
    }
  };
  return with_usual_factors<Vectors>(block.factors.from(column), block.zero_point, block.clamp, store_all);
}

HWY_NOINLINE void store_singly(const ExactBlock& block, int column) {
  const ByteWriter writer(block.clamp);
  const ExactFactors factors = block.factors.from(column);
  const ExactRescale rescale(factors, block.zero_point);
  for (ptrdiff_t row = 0; row < block.rows; ++row) {
    const int32_t* sums = block.sums + row * block.sums_stride + column;
    const Ints stored = factors.reals != nullptr
                            ? in_double(sums, factors.reals) + ints(static_cast<int32_t>(block.zero_point))
                            : rescale.by_any(load_ints(sums));
    writer.store_one(stored, static_cast<uint8_t*>(block.out) + row * block.out_stride + column,
                     block.columns - column);
  }
}

}  // namespace

void store_exactly(const ExactBlock& block) {
  for (int column = 0; column < block.columns; column += kLanes) {
    if (block.columns - column >= 2 * kLanes && store_pairs<2>(block, column)) {
      column += kLanes;
    } else if (!store_pairs<1>(block, column)) {
      store_singly(block, column);
    }
  }
}

DEPUTY_KERNELS_END
