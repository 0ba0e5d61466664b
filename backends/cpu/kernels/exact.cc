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

// Two rows at a time, of `Vectors` vectors of columns. Returns how many rows that was.
template <int Vectors>
HWY_INLINE int store_pairs(const ExactBlock& block, const ByteWriter& writer, int column) {
  const ExactRescale first(block.factors.from(column), block.zero_point);
  const ExactRescale last(block.factors.from(column + (Vectors - 1) * kLanes), block.zero_point);
  if (block.factors.reals != nullptr || !first.are_small() || !last.are_small()) return 0;
  const int32_t* sums = block.sums + column;
  uint8_t* out = static_cast<uint8_t*>(block.out) + column;
  for (int left = block.rows / 2; left > 0; --left, sums += 2 * block.sums_stride, out += 2 * block.out_stride) {
    const int32_t* lower = sums + block.sums_stride;
    if constexpr (Vectors == 1) {
      writer.store_two(first.by_small(load_ints(sums)), first.by_small(load_ints(lower)), out, out + block.out_stride,
                       block.columns - column);
    } else {
      writer.store_four<Ints>({first.by_small(load_ints(sums)), last.by_small(load_ints(sums + kLanes)),
                               first.by_small(load_ints(lower)), last.by_small(load_ints(lower + kLanes))},
                              out, out + block.out_stride);
    }
  }
  return block.rows / 2 * 2;
}

HWY_NOINLINE void store_rest(const ExactBlock& block, int first_row, int column) {
  const ByteWriter writer(block.clamp);
  const ExactFactors factors = block.factors.from(column);
  const ExactRescale rescale(factors, block.zero_point);
  for (ptrdiff_t row = first_row; row < block.rows; ++row) {
    const int32_t* sums = block.sums + row * block.sums_stride + column;
    const Ints stored = factors.reals != nullptr
                            ? in_double(sums, factors.reals) + ints(static_cast<int32_t>(block.zero_point))
                            : rescale.by_any(load_ints(sums));
    writer.store_one(stored, static_cast<uint8_t*>(block.out) + row * block.out_stride + column,
                     block.columns - column);
  }
}

}  // namespace

void store_exactly(const ExactBlock& HWY_RESTRICT block) {
  const ByteWriter writer(block.clamp);
  for (int column = 0; column < block.columns;) {
    const int vectors = block.columns - column >= 2 * kLanes ? 2 : 1;
    const int done = vectors == 2 ? store_pairs<2>(block, writer, column) : store_pairs<1>(block, writer, column);
    for (int v = 0; v < vectors; ++v, column += kLanes) {
      if (done < block.rows) store_rest(block, done, column);
    }
  }
}

DEPUTY_KERNELS_END
