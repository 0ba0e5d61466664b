// Kernels that move elements of four bytes, whatever they hold.
#include "deputy/cpu/kernels/simd.h"

DEPUTY_KERNELS_BEGIN
namespace {

constexpr int kSide = 4;

HWY_INLINE void transpose_square(const uint8_t* from, ptrdiff_t from_stride, uint8_t* to, ptrdiff_t to_stride) {
  constexpr hn::Full128<uint8_t> kStored;
  constexpr hn::Full128<uint32_t> kWords;
  constexpr hn::Full128<uint64_t> kPairs;
  hn::Vec<decltype(kPairs)> pairs[2][2];  // by the half of the square that is read, and the half that is written
  DEPUTY_UNROLL for (ptrdiff_t i = 0; i < 2; ++i) {
    const auto first = hn::BitCast(kWords, hn::LoadU(kStored, from + 2 * i * from_stride));
    const auto second = hn::BitCast(kWords, hn::LoadU(kStored, from + (2 * i + 1) * from_stride));
    pairs[i][0] = hn::BitCast(kPairs, hn::InterleaveLower(kWords, first, second));
    pairs[i][1] = hn::BitCast(kPairs, hn::InterleaveUpper(kWords, first, second));
  }
  DEPUTY_UNROLL for (ptrdiff_t i = 0; i < 2; ++i) {
    const auto first = hn::InterleaveLower(kPairs, pairs[0][i], pairs[1][i]);
    const auto second = hn::InterleaveUpper(kPairs, pairs[0][i], pairs[1][i]);
    hn::StoreU(hn::BitCast(kStored, first), kStored, to + 2 * i * to_stride);
    hn::StoreU(hn::BitCast(kStored, second), kStored, to + (2 * i + 1) * to_stride);
  }
}

}  // namespace

// The last square of each side overlaps the one before it.
void transpose(const void* in, ptrdiff_t in_stride, void* out, ptrdiff_t out_stride, int rows, int columns) {
  constexpr int kStrip = 16;  // a cache line of the output
  for (int first = 0; first < columns; first += kStrip) {
    const int end = std::min(first + kStrip, columns);
    for (int next_row = 0; next_row < rows; next_row += kSide) {
      const ptrdiff_t row = std::min(next_row, rows - kSide);
      for (int next_column = first; next_column < end; next_column += kSide) {
        const ptrdiff_t column = std::min(next_column, columns - kSide);
        transpose_square(static_cast<const uint8_t*>(in) + column * in_stride + 4 * row, in_stride,
                         static_cast<uint8_t*>(out) + row * out_stride + 4 * column, out_stride);
      }
    }
  }
}

void select(const uint8_t* condition, MapOperand if_true, MapOperand if_false, int32_t* out, int count) {
  const auto* yes = static_cast<const int32_t*>(if_true.data);
  const auto* no = static_cast<const int32_t*>(if_false.data);
  const Ints always_yes = hn::Set(kInts, *yes);
  const Ints always_no = hn::Set(kInts, *no);
  for (int i = 0; i < count; i += kLanes) {
    const Ints chosen =
        hn::IfThenElse(load_ints(condition + i) == hn::Zero(kInts), if_false.varies ? load_ints(no + i) : always_no,
                       if_true.varies ? load_ints(yes + i) : always_yes);
    store_lanes(kInts, chosen, out + i, count - i);
  }
}

DEPUTY_KERNELS_END
