// Kernels that move elements, whatever they hold.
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

template <class T>
void select_among(const uint8_t* condition, MapOperand if_true, MapOperand if_false, T* out, int count) {
  constexpr hn::ScalableTag<T> kElements;
  const auto load_choice = [&](MapOperand choice, int i) DEPUTY_LAMBDA {
    const T* values = static_cast<const T*>(choice.data);
    return choice.varies ? hn::LoadU(kElements, values + i) : hn::Set(kElements, *values);
  };
  const auto load_truths = [&](int i) DEPUTY_LAMBDA {
    if constexpr (sizeof(T) == 1)
      return hn::LoadU(kBytes, condition + i);
    else
      return load_ints(condition + i);
  };
  for (int i = 0; i < count; i += static_cast<int>(hn::MaxLanes(kElements))) {
    const auto chosen =
        hn::IfThenElse(load_truths(i) == hn::Zero(kElements), load_choice(if_false, i), load_choice(if_true, i));
    store_lanes(kElements, chosen, out + i, count - i);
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

void select(const uint8_t* condition, MapOperand if_true, MapOperand if_false, size_t element_size, void* out,
            int count) {
  if (element_size == 1) return select_among(condition, if_true, if_false, static_cast<uint8_t*>(out), count);
  select_among(condition, if_true, if_false, static_cast<int32_t*>(out), count);
}

DEPUTY_KERNELS_END
