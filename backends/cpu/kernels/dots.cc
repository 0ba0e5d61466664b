// A matrix product whose right operand is stored transposed, so that each result is the dot product of two rows.
#include "deputy/cpu/kernels/simd.h"

DEPUTY_KERNELS_BEGIN
namespace {

constexpr int kDotRows = 3;  // 12 sums, 3 vectors of `a` and 1 of `b` fill AVX2's 16 registers
constexpr int kDotColumns = 4;
constexpr ptrdiff_t kLeastLookahead = 1024;  // floats

constexpr hn::Full128<float> kFour;

// Adds up a vector's blocks of four lanes.
template <class D>
HWY_INLINE hn::Vec<decltype(kFour)> sum_of_blocks(D tag, hn::Vec<D> value) {
  if constexpr (hn::MaxLanes(D()) == 4) {
    return value;
  } else {
    constexpr hn::Half<decltype(tag)> kHalf;
    return sum_of_blocks(kHalf, hn::LowerHalf(kHalf, value) + hn::UpperHalf(kHalf, value));
  }
}

// Lane i of the result is the sum of the lanes of vector i.
HWY_INLINE hn::Vec<decltype(kFour)> sums_of_lanes(const Floats (&vectors)[kDotColumns]) {
  const auto fold = [](Floats x, Floats y) DEPUTY_LAMBDA {
    return hn::InterleaveLower(kFloats, x, y) + hn::InterleaveUpper(kFloats, x, y);
  };
  return sum_of_blocks(kFloats, fold(fold(vectors[0], vectors[2]), fold(vectors[1], vectors[3])));
}

// Columns past the last repeat it, and are not stored.
template <int Rows>
HWY_INLINE void dot_tile(const DotsArgs& args, ptrdiff_t row, ptrdiff_t column) {
  const ptrdiff_t depth = args.depth;
  const float* const a = args.a + row * depth;
  const float* b[kDotColumns];
  Floats sums[Rows][kDotColumns];
  DEPUTY_UNROLL for (int c = 0; c < kDotColumns; ++c) {
    b[c] = args.b + std::min<ptrdiff_t>(column + c, args.columns - 1) * depth;
    DEPUTY_UNROLL for (int r = 0; r < Rows; ++r) sums[r][c] = splat(0);
  }
  const auto accumulate = [&](ptrdiff_t k, ptrdiff_t lanes) DEPUTY_LAMBDA {
    Floats left[Rows];
    DEPUTY_UNROLL for (int r = 0; r < Rows; ++r) left[r] = first_lanes(load(a + r * depth + k), lanes, 0);
    DEPUTY_UNROLL for (int c = 0; c < kDotColumns; ++c) {
      Floats right = first_lanes(load(b[c] + k), lanes, 0);
      pin(right.raw);  // or it is loaded again for each row
      DEPUTY_UNROLL for (int r = 0; r < Rows; ++r) sums[r][c] = hn::MulAdd(left[r], right, sums[r][c]);
    }
  };

  // `b` comes from memory, and the hardware does not see that the rows of successive tiles are one stream.
  const float* const ahead = b[0] + std::max(kDotColumns * depth, kLeastLookahead);
  constexpr int kLine = 16;
  ptrdiff_t k = 0;
  for (; k + kLanes <= depth; k += kLanes) {
    DEPUTY_UNROLL for (int i = 0; i < kDotColumns * kLanes; i += kLine) __builtin_prefetch(ahead + kDotColumns * k + i);
    accumulate(k, kLanes);
  }
  if (k < depth) accumulate(k, depth - k);

  const auto count = static_cast<int>(args.columns - column);
  DEPUTY_UNROLL for (int r = 0; r < Rows; ++r)
      store_lanes(kFour, sums_of_lanes(sums[r]), args.out + (row + r) * args.out_stride + column, count);
}

}  // namespace

void dots(const DotsArgs& given) {
  const DotsArgs args = given;  // which no store can alias
  for (int column = 0; column < args.columns; column += kDotColumns) {
    int row = 0;
    for (; row + kDotRows <= args.rows; row += kDotRows) dot_tile<kDotRows>(args, row, column);
    if (args.rows - row == 2) dot_tile<2>(args, row, column);
    if (args.rows - row == 1) dot_tile<1>(args, row, column);
  }
}

DEPUTY_KERNELS_END
