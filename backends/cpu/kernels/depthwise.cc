// Depthwise convolution. Quantized inputs are summed as floats too: up to 256 products of bytes are exact in a float,
// and a fused multiply-add does in one instruction what takes integers two. Only int16 results need integer sums.
#include "deputy/cpu/kernels/simd.h"

DEPUTY_KERNELS_BEGIN
namespace {

// Neighbouring pixels share most of their inputs, so each is loaded once for a whole tile.
constexpr int kTile = 8;

template <class In>
struct FloatSums {
  using Sum = Floats;
  static constexpr bool kScaled = !std::is_same_v<In, float>;

  static HWY_INLINE Floats load_input(const In* in) { return load(in); }
  static HWY_INLINE Sum start(Floats offset) { return kScaled ? hn::Zero(kFloats) : offset; }
  static HWY_INLINE Sum accumulate(Sum sum, Floats value, Floats tap) { return hn::MulAdd(value, tap, sum); }
  static HWY_INLINE Floats finish(Sum sum, Floats scale, Floats offset) {
    return kScaled ? hn::MulAdd(sum, scale, offset) : sum;
  }
};

// The high half of each tap is 0, so a pair of products is one.
struct IntegerSums {
  using Sum = Sums;

  static HWY_INLINE Shorts load_input(const int16_t* in) { return hn::BitCast(kShorts, load_ints(in)); }
  static HWY_INLINE Sum start(Floats offset) { return as_sums(hn::BitCast(kInts, offset)); }
  static HWY_INLINE Sum accumulate(Sum sum, Shorts value, Floats tap) {
    return sum + pair_products(value, hn::BitCast(kShorts, tap));
  }
  static HWY_INLINE Floats finish(Sum sum, Floats scale, Floats) {
    return hn::ConvertTo(kFloats, as_ints(sum)) * scale;
  }
};

// Where the inputs of a tile are when all of them lie inside the image.
template <class In>
struct Interior {
  const void* const* rows;
  ptrdiff_t first;
  ptrdiff_t step;

  HWY_INLINE const In* at(int line, int column) const {
    return static_cast<const In*>(rows[line]) + first + column * step;
  }
};

// Where they are in any other case.
template <class In, int Columns>
struct Listed {
  const In* (*addresses)[Columns];

  HWY_INLINE const In* at(int line, int column) const { return addresses[line][column]; }
};

// Each of `lines` gives `Taps` products to each pixel; pixel p's are those of the columns from p * Stride on.
template <class In, class Out, int Taps, int Stride, int Pixels = kTile, class Inputs>
HWY_INLINE void convolve_tile(const DepthwiseArgs& args, const Inputs inputs, int lines, int x, int pixels) {
  using Arithmetic = std::conditional_t<std::is_same_v<Out, int16_t>, IntegerSums, FloatSums<In>>;
  const int channels = args.channels;
  const Clamp limits = args.clamp;
  const float* weights = args.weights;
  Out* const out = static_cast<Out*>(args.out) + ptrdiff_t{x} * channels;

  for (int channel = 0; channel < channels; channel += kLanes) {
    const float* const offsets = weights;
    weights += 2 * kLanes;
    typename Arithmetic::Sum sums[Pixels];
    DEPUTY_UNROLL for (auto& sum : sums) sum = Arithmetic::start(load(offsets));

    int line = 0;
    do {
      Floats taps[Taps];
      DEPUTY_UNROLL for (int t = 0; t < Taps; ++t) taps[t] = load(weights + t * kLanes);
      weights += Taps * kLanes;
      DEPUTY_UNROLL for (int column = 0; column < (Pixels - 1) * Stride + Taps; ++column) {
        const auto value = Arithmetic::load_input(inputs.at(line, column) + channel);
        DEPUTY_UNROLL for (int t = 0; t < Taps; ++t) {
          const int p = (column - t) / Stride;
          if (column >= t && p * Stride + t == column && p < Pixels) {
            sums[p] = Arithmetic::accumulate(sums[p], value, taps[t]);
          }
        }
      }
    } while (++line < lines);

    const Floats offset = load(offsets);
    if constexpr (sizeof(Out) == 1) {
      if (HWY_UNLIKELY(args.exact)) {
        int32_t totals[Pixels][kLanes];
        DEPUTY_UNROLL for (int p = 0; p < Pixels; ++p)
            hn::StoreU(hn::ConvertTo(kInts, sums[p]) + hn::BitCast(kInts, offset), kInts, totals[p]);
        store_exactly({&totals[0][0], kLanes, std::min(pixels, Pixels), std::min(kLanes, channels - channel),
                       args.exact.from(channel), args.zero_point, limits, out + channel, channels});
        continue;
      }
    }
    const Floats scale = load(offsets + kLanes) * splat(args.input_scale);
    DEPUTY_UNROLL for (int p = 0; p < Pixels; ++p) {
      if (p >= pixels) break;
      const Floats value = Arithmetic::finish(sums[p], scale, offset);
      store(clamp(value, splat(limits.min), splat(limits.max)), out + ptrdiff_t{p} * channels + channel,
            channels - channel);
    }
  }
}

template <class In>
HWY_INLINE const In* address(const DepthwiseArgs& args, int row, ptrdiff_t column) {
  const bool inside = column >= 0 && column < args.in_width;
  return inside ? static_cast<const In*>(args.rows[row]) + column * args.channels
                : static_cast<const In*>(args.padding);
}

template <class In, class Out, int Taps, int Stride>
void sliding_row(const DepthwiseArgs& args) {
  constexpr int kColumns = (kTile - 1) * Stride + Taps;
  for (int x = 0; x < args.out_width; x += kTile) {
    const ptrdiff_t first = ptrdiff_t{x} * Stride - args.before;
    if (first >= 0 && first + kColumns <= args.in_width && x + kTile <= args.out_width) {
      const Interior<In> inputs{args.rows, first * args.channels, args.channels};
      convolve_tile<In, Out, Taps, Stride>(args, inputs, args.taps_y, x, kTile);
      continue;
    }
    const In* addresses[kMaxDepthwiseTaps / Taps][kColumns];
    for (int y = 0; y < args.taps_y; ++y) {
      for (int column = 0; column < kColumns; ++column) addresses[y][column] = address<In>(args, y, first + column);
    }
    convolve_tile<In, Out, Taps, Stride>(args, Listed<In, kColumns>{addresses}, args.taps_y, x, args.out_width - x);
  }
}

// Any window at all: each tap is a line of its own.
template <class In, class Out, int Pixels>
void general_row(const DepthwiseArgs& args) {
  for (int x = 0; x < args.out_width; x += Pixels) {
    const In* addresses[kMaxDepthwiseTaps][Pixels];
    int line = 0;
    for (int y = 0; y < args.taps_y; ++y) {
      for (int t = 0; t < args.taps_x; ++t, ++line) {
        const ptrdiff_t first = ptrdiff_t{x} * args.stride + t * args.dilation - args.before;
        for (ptrdiff_t p = 0; p < Pixels; ++p) addresses[line][p] = address<In>(args, y, first + p * args.stride);
      }
    }
    convolve_tile<In, Out, 1, 1, Pixels>(args, Listed<In, Pixels>{addresses}, line, x, args.out_width - x);
  }
}

template <class In, class Out>
DepthwiseKernel select_window(DepthwiseWindow window) {
  const auto [taps, stride, dilation, out_width] = window;
  if (out_width <= 2) return general_row<In, Out, 1>;  // as in a model that streams its input
  if (dilation == 1 && taps == 3 && stride == 1) return sliding_row<In, Out, 3, 1>;
  if (dilation == 1 && taps == 3 && stride == 2) return sliding_row<In, Out, 3, 2>;
  if (dilation == 1 && taps == 5 && stride == 1) return sliding_row<In, Out, 5, 1>;
  if (dilation == 1 && taps == 5 && stride == 2) return sliding_row<In, Out, 5, 2>;
  return out_width <= 4 ? general_row<In, Out, 4> : general_row<In, Out, kTile>;
}

}  // namespace

DepthwiseKernel select_depthwise(Format in, Format out, DepthwiseWindow window) {
  switch (out) {
    case Format::f32: return in == out ? select_window<float, float>(window) : general_row<int16_t, float, kTile>;
    case Format::int8: return select_window<int8_t, int8_t>(window);
    case Format::uint8: return select_window<uint8_t, uint8_t>(window);
    case Format::int16: return select_window<int16_t, int16_t>(window);
    default: return nullptr;
  }
}

DEPUTY_KERNELS_END
