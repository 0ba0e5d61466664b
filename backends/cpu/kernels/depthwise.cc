// Depthwise convolution. Quantized inputs are summed as floats too: up to 256 products of bytes are exact in a float,
// and a fused multiply-add does in one instruction what takes integers two. Only int16 results need integer sums.
#include <utility>

#include "deputy/cpu/kernels/exact.h"

DEPUTY_KERNELS_BEGIN
namespace {

// A run's cache lines should still be in L1 when the next vector of channels wants their other halves.
constexpr int kLongestRun = 32;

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

// One vector of channels: its weights, and the way from its sums to the output.
template <class In, class Out>
class Slice {
 public:
  using Arithmetic = std::conditional_t<std::is_same_v<Out, int16_t>, IntegerSums, FloatSums<In>>;
  using Sum = typename Arithmetic::Sum;

  HWY_INLINE Slice(const DepthwiseArgs& args, int channel)
      : weights_(args.weights + ptrdiff_t{channel} * (2 + args.taps_y * args.taps_x)),
        offset_(load(weights_)),
        scale_(load(weights_ + kLanes) * splat(args.input_scale)),
        min_(splat(args.clamp.min)),
        max_(splat(args.clamp.max)) {}

  HWY_INLINE Floats tap(int index) const { return load(weights_ + (2 + index) * kLanes); }
  HWY_INLINE Sum start() const { return Arithmetic::start(offset_); }

  HWY_INLINE void finish(Sum sum, Out* out, int lanes) const {
    store(clamp(Arithmetic::finish(sum, scale_, offset_), min_, max_), out, lanes);
  }

  // For store_exactly().
  HWY_INLINE void total(Sum sum, int32_t* to) const {
    hn::StoreU(hn::ConvertTo(kInts, sum) + hn::BitCast(kInts, offset_), kInts, to);
  }

 private:
  const float* weights_;
  Floats offset_;
  Floats scale_;
  Floats min_;
  Floats max_;
};

// Pixels of the output, `step` apart.
struct Run {
  int first;
  int count;
  int step;
};

// `sum_up(take)` calls take(sum) for each pixel of the run, which has at most kLongestRun.
template <class In, class Out, class SumUp>
HWY_INLINE void store_run(const DepthwiseArgs& args, const Slice<In, Out>& slice, int channel, Run run, SumUp sum_up) {
  const ptrdiff_t stride = ptrdiff_t{run.step} * args.channels;
  const int lanes = std::min(kLanes, args.channels - channel);
  Out* out = static_cast<Out*>(args.out) + ptrdiff_t{run.first} * args.channels + channel;
  if constexpr (sizeof(Out) == 1) {
    if (HWY_UNLIKELY(args.exact)) {
      int32_t totals[kLongestRun][kLanes];
      auto* next = totals;
      sum_up([&](auto sum) DEPUTY_LAMBDA { slice.total(sum, *next++); });
      return store_exactly(
          {totals[0], kLanes, run.count, lanes, args.exact.from(channel), args.zero_point, args.clamp, out, stride});
    }
  }
  sum_up([&](auto sum) DEPUTY_LAMBDA { slice.finish(sum, std::exchange(out, out + stride), lanes); });
}

// The taps stay in registers while the window slides along a run. Each column of the input is loaded once, and goes to
// the sums of all the windows that hold it.
template <class In, class Out, int Lines, int Taps, int Stride>
HWY_INLINE void slide(const DepthwiseArgs& args, int channel, Run run) {
  using Arithmetic = typename Slice<In, Out>::Arithmetic;
  constexpr int kOpen = (Taps + Stride - 1) / Stride;
  const Slice<In, Out> slice(args, channel);
  store_run(args, slice, channel, run, [&](auto take) DEPUTY_LAMBDA {
    Floats taps[Lines * Taps];
    const In* lines[Lines];
    typename Arithmetic::Sum sums[kOpen];
    DEPUTY_UNROLL for (int t = 0; t < Lines * Taps; ++t) taps[t] = slice.tap(t);
    DEPUTY_UNROLL for (int y = 0; y < Lines; ++y) lines[y] = static_cast<const In*>(args.rows[y]) + channel;
    DEPUTY_UNROLL for (auto& sum : sums) sum = slice.start();

    const In* const padding = static_cast<const In*>(args.padding);
    const ptrdiff_t step = ptrdiff_t{run.step} * args.channels;
    const size_t end = size_t{1} * args.in_width * args.channels;
    ptrdiff_t at = (ptrdiff_t{run.first} * Stride - args.before) * args.channels;
    // The next column, which is tap `t` of the oldest window.
    const auto add_column = [&](int t) DEPUTY_LAMBDA {
      decltype(Arithmetic::load_input(padding)) values[Lines];
      if (HWY_LIKELY(static_cast<size_t>(at) < end)) {
        DEPUTY_UNROLL for (int y = 0; y < Lines; ++y) values[y] = Arithmetic::load_input(lines[y] + at);
      } else {
        DEPUTY_UNROLL for (auto& value : values) value = Arithmetic::load_input(padding);
      }
      DEPUTY_UNROLL for (int y = 0; y < Lines; ++y) {
        DEPUTY_UNROLL for (int w = 0; w < kOpen; ++w) {
          if (w * Stride <= t) sums[w] = Arithmetic::accumulate(sums[w], values[y], taps[y * Taps + t - w * Stride]);
        }
      }
      at += step;
    };
    DEPUTY_UNROLL for (int t = 0; t < Taps - Stride; ++t) add_column(t);
    for (int left = run.count; left > 0; --left) {
      DEPUTY_UNROLL for (int t = Taps - Stride; t < Taps; ++t) add_column(t);
      take(sums[0]);
      DEPUTY_UNROLL for (int w = 1; w < kOpen; ++w) sums[w - 1] = sums[w];
      sums[kOpen - 1] = slice.start();
    }
  });
}

// With a dilation d and a stride of 1, every d-th pixel makes a row without dilation.
template <class In, class Out, int Lines, int Taps, int Stride>
void sliding_row(const DepthwiseArgs& given) {
  const DepthwiseArgs args = given;  // which the stores cannot alias
  for (int phase = 0; phase < std::min(args.dilation, args.out_width); ++phase) {
    const int pixels = (args.out_width - phase - 1) / args.dilation + 1;
    const int most = (pixels - 1) / ((pixels - 1) / kLongestRun + 1) + 1;
    for (int done = 0; done < pixels; done += most) {
      const Run run{phase + done * args.dilation, std::min(most, pixels - done), args.dilation};
      for (int channel = 0; channel < args.channels; channel += kLanes)
        slide<In, Out, Lines, Taps, Stride>(args, channel, run);
    }
  }
}

template <class In>
HWY_INLINE const In* address(const DepthwiseArgs& args, int row, ptrdiff_t column) {
  const bool inside = column >= 0 && column < args.in_width;
  return inside ? static_cast<const In*>(args.rows[row]) + column * args.channels
                : static_cast<const In*>(args.padding);
}

// Any window at all, from a list of where each tap of some pixels is.
template <class In, class Out, int Pixels>
void general_row(const DepthwiseArgs& given) {
  using Arithmetic = typename Slice<In, Out>::Arithmetic;
  const DepthwiseArgs args = given;
  for (int x = 0; x < args.out_width; x += Pixels) {
    const In* addresses[kMaxDepthwiseTaps][Pixels];
    int taps = 0;
    for (int y = 0; y < args.taps_y; ++y) {
      for (int t = 0; t < args.taps_x; ++t, ++taps) {
        const ptrdiff_t first = ptrdiff_t{x} * args.stride + t * args.dilation - args.before;
        for (ptrdiff_t p = 0; p < Pixels; ++p) addresses[taps][p] = address<In>(args, y, first + p * args.stride);
      }
    }
    const Run run{x, std::min(Pixels, args.out_width - x), 1};
    for (int channel = 0; channel < args.channels; channel += kLanes) {
      const Slice<In, Out> slice(args, channel);
      typename Arithmetic::Sum sums[Pixels];
      DEPUTY_UNROLL for (auto& sum : sums) sum = slice.start();
      for (int t = 0; t < taps; ++t) {
        DEPUTY_UNROLL for (int p = 0; p < Pixels; ++p) sums[p] =
            Arithmetic::accumulate(sums[p], Arithmetic::load_input(addresses[t][p] + channel), slice.tap(t));
      }
      store_run(args, slice, channel, run, [&](auto take) DEPUTY_LAMBDA {
        DEPUTY_UNROLL for (int p = 0; p < Pixels; ++p) {
          if (p < run.count) take(sums[p]);
        }
      });
    }
  }
}

template <class In, class Out, int Taps>
DepthwiseKernel select_sliding(DepthwiseWindow window) {
  if (window.taps_y == 1)
    return window.stride == 1 ? sliding_row<In, Out, 1, Taps, 1> : sliding_row<In, Out, 1, Taps, 2>;
  return window.stride == 1 ? sliding_row<In, Out, Taps, Taps, 1> : sliding_row<In, Out, Taps, Taps, 2>;
}

template <class In, class Out>
DepthwiseKernel select_window(DepthwiseWindow window) {
  const auto [lines, taps, stride, dilation, out_width] = window;
  if (out_width <= 2) return general_row<In, Out, 1>;  // as in a model that streams its input
  const bool slides = (lines == 1 || lines == taps) && (stride == 1 || (stride == 2 && dilation == 1));
  if (slides && taps == 3) return select_sliding<In, Out, 3>(window);
  if (slides && taps == 5) return select_sliding<In, Out, 5>(window);
  return out_width <= 4 ? general_row<In, Out, 4> : general_row<In, Out, 8>;
}

}  // namespace

DepthwiseKernel select_depthwise(Format in, Format out, DepthwiseWindow window) {
  switch (out) {
    case Format::f32: return in == out ? select_window<float, float>(window) : general_row<int16_t, float, 8>;
    case Format::int8: return select_window<int8_t, int8_t>(window);
    case Format::uint8: return select_window<uint8_t, uint8_t>(window);
    case Format::int16: return select_window<int16_t, int16_t>(window);
    default: return nullptr;
  }
}

DEPUTY_KERNELS_END
