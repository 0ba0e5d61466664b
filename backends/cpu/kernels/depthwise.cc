// Depthwise convolution. Quantized inputs are summed as floats too: up to 256 products of bytes are exact in a float,
// and a fused multiply-add does in one instruction what takes integers two. Only int16 results need integer sums.
#include <utility>

#include "deputy/cpu/kernels/bytes.h"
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

// The high half of each tap is 0, so the instruction that adds two products gives just one.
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
        max_(splat(args.clamp.max)),
        writer_(args.clamp) {}

  HWY_INLINE Floats tap(int index) const { return load(weights_ + (2 + index) * kLanes); }
  HWY_INLINE Sum start() const { return Arithmetic::start(offset_); }

  // A pixel of each row. The second row's is `below` from the first's.
  template <int Rows>
  HWY_INLINE void finish(const Sum (&sums)[Rows], Out* out, ptrdiff_t below, int lanes) const {
    const auto value = [&](int r) DEPUTY_LAMBDA { return Arithmetic::finish(sums[r], scale_, offset_); };
    if constexpr (Rows == 2 && sizeof(Out) == 1) {
      auto* const bytes = reinterpret_cast<uint8_t*>(out);
      writer_.store_two(value(0), value(1), bytes, bytes + below, lanes);
    } else {
      DEPUTY_UNROLL for (int r = 0; r < Rows; ++r) store(clamp(value(r), min_, max_), out + r * below, lanes);
    }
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
  ByteWriter writer_;
};

// Pixels of the output, `step` apart.
struct Run {
  int first;
  int count;
  int step;
};

// `sum_up(take)` calls take(a sum for each row) for each pixel of the run, which has at most kLongestRun.
template <int Rows, class In, class Out, class SumUp>
HWY_INLINE void store_run(const DepthwiseArgs& args, const Slice<In, Out>& slice, int channel, Run run, SumUp sum_up) {
  const ptrdiff_t stride = ptrdiff_t{run.step} * args.channels, below = args.second_row;
  const int lanes = std::min(kLanes, args.channels - channel);
  Out* out = static_cast<Out*>(args.out) + ptrdiff_t{run.first} * args.channels + channel;
  if constexpr (sizeof(Out) == 1) {
    if (HWY_UNLIKELY(args.exact)) {
      int32_t totals[Rows][kLongestRun][kLanes];
      ptrdiff_t pixel = 0;
      sum_up([&](const auto& sums) DEPUTY_LAMBDA {
        DEPUTY_UNROLL for (int r = 0; r < Rows; ++r) slice.total(sums[r], totals[r][pixel]);
        ++pixel;
      });
      for (int r = 0; r < Rows; ++r) {
        store_exactly({totals[r][0], kLanes, run.count, lanes, args.exact.from(channel), args.zero_point, args.clamp,
                       out + r * below, stride});
      }
      return;
    }
  }
  sum_up([&](const auto& sums) DEPUTY_LAMBDA { slice.finish(sums, std::exchange(out, out + stride), below, lanes); });
}

// The taps stay in registers while the window slides along a run. Each column of the input is loaded once, and goes to
// the sums of all the windows that hold it.
template <class In, class Out, int Rows, int Lines, int Taps, int Stride>
HWY_INLINE void slide(const DepthwiseArgs& args, int channel, Run run) {
  using Arithmetic = typename Slice<In, Out>::Arithmetic;
  constexpr int kOpen = (Taps + Stride - 1) / Stride, kAllLines = Lines + (Rows - 1) * Stride;
  const Slice<In, Out> slice(args, channel);
  store_run<Rows>(args, slice, channel, run, [&](auto take) DEPUTY_LAMBDA {
    const In* lines[kAllLines];
    typename Arithmetic::Sum sums[kOpen][Rows];
    const auto open = [&](int w) DEPUTY_LAMBDA { DEPUTY_UNROLL for (auto& sum : sums[w]) sum = slice.start(); };
    Floats taps[Lines * Taps];
    DEPUTY_UNROLL for (int t = 0; t < Lines * Taps; ++t) taps[t] = slice.tap(t);
    DEPUTY_UNROLL for (int y = 0; y < kAllLines; ++y) lines[y] = static_cast<const In*>(args.rows[y]) + channel;
    DEPUTY_UNROLL for (int w = 0; w < kOpen; ++w) open(w);

    const In* const padding = static_cast<const In*>(args.padding);
    const ptrdiff_t step = ptrdiff_t{run.step} * args.channels;
    const size_t end = size_t{1} * args.in_width * args.channels;
    ptrdiff_t at = (ptrdiff_t{run.first} * Stride - args.before) * args.channels;
    // The next column, which is tap `t` of the oldest windows.
    const auto add_lines = [&](int t, auto address) DEPUTY_LAMBDA {
      DEPUTY_UNROLL for (int line = 0; line < kAllLines; ++line) {
        const auto value = Arithmetic::load_input(address(line));
        DEPUTY_UNROLL for (int i = 0; i < kOpen * Rows; ++i) {
          const int w = i / Rows, r = i % Rows, y = line - r * Stride, x = t - w * Stride;
          if (x >= 0 && y >= 0 && y < Lines) sums[w][r] = Arithmetic::accumulate(sums[w][r], value, taps[y * Taps + x]);
        }
      }
    };
    const auto add_column = [&](int t) DEPUTY_LAMBDA {
      if (HWY_LIKELY(static_cast<size_t>(at) < end)) {
        add_lines(t, [&](int line) { return lines[line] + at; });
      } else {
        add_lines(t, [&](int) { return padding; });
      }
      at += step;
    };
    DEPUTY_UNROLL for (int t = 0; t < Taps - Stride; ++t) add_column(t);
    for (int left = run.count; left > 0; --left) {
      DEPUTY_UNROLL for (int t = Taps - Stride; t < Taps; ++t) add_column(t);
      take(sums[0]);
      DEPUTY_UNROLL for (int i = Rows; i < kOpen * Rows; ++i) sums[i / Rows - 1][i % Rows] = sums[i / Rows][i % Rows];
      open(kOpen - 1);
    }
  });
}

// With a dilation d and a stride of 1, every d-th pixel makes a row without dilation.
template <class In, class Out, int Rows, int Lines, int Taps, int Stride>
void sliding_row(const DepthwiseArgs& given) {
  const DepthwiseArgs args = given;  // which the stores cannot alias
  for (int phase = 0; phase < std::min(args.dilation, args.out_width); ++phase) {
    const int pixels = (args.out_width - phase - 1) / args.dilation + 1;
    const int most = (pixels - 1) / ((pixels - 1) / kLongestRun + 1) + 1;
    for (int done = 0; done < pixels; done += most) {
      const Run run{phase + done * args.dilation, std::min(most, pixels - done), args.dilation};
      for (int channel = 0; channel < args.channels; channel += kLanes)
        slide<In, Out, Rows, Lines, Taps, Stride>(args, channel, run);
    }
  }
}

template <class In>
HWY_INLINE const In* address(const DepthwiseArgs& args, int row, ptrdiff_t column) {
  const bool inside = column >= 0 && column < args.in_width;
  return inside ? static_cast<const In*>(args.rows[row]) + column * args.channels
                : static_cast<const In*>(args.padding);
}

// These vectors of channels, of each pixel of the run. `for_each_tap(add)` calls add(where each pixel's tap is).
template <class In, class Out, int Vectors, int Pixels, class Taps>
HWY_INLINE void sum_taps(const DepthwiseArgs& args, int channel, Run run, Taps for_each_tap) {
  using Arithmetic = typename Slice<In, Out>::Arithmetic;
  const auto slice = [&](int v) DEPUTY_LAMBDA { return Slice<In, Out>(args, channel + v * kLanes); };
  typename Arithmetic::Sum sums[Vectors][Pixels][1];
  DEPUTY_UNROLL for (int i = 0; i < Vectors * Pixels; ++i) sums[i / Pixels][i % Pixels][0] = slice(i / Pixels).start();
  int tap = 0;
  for_each_tap([&](const In* const(&addresses)[Pixels]) DEPUTY_LAMBDA {
    DEPUTY_UNROLL for (int i = 0; i < Vectors * Pixels; ++i) {
      const int v = i / Pixels, p = i % Pixels;
      sums[v][p][0] = Arithmetic::accumulate(sums[v][p][0], Arithmetic::load_input(addresses[p] + channel + v * kLanes),
                                             slice(v).tap(tap));
    }
    ++tap;
  });
  DEPUTY_UNROLL for (int v = 0; v < Vectors; ++v) {
    store_run<1>(args, slice(v), channel + v * kLanes, run, [&](auto take) DEPUTY_LAMBDA {
      DEPUTY_UNROLL for (int p = 0; p < Pixels; ++p) {
        if (p < run.count) take(sums[v][p]);
      }
    });
  }
}

// Handles any window, given the address of each tap for a few pixels.
template <class In, class Out, int Pixels>
void general_row(const DepthwiseArgs& given) {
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
      sum_taps<In, Out, 1, Pixels>(args, channel, run, [&](auto add) DEPUTY_LAMBDA {
        for (int t = 0; t < taps; ++t) add(addresses[t]);
      });
    }
  }
}

// Handles any window, one pixel at a time. It sums several vectors at once to hide the latency of an addition.
template <class In, class Out>
void short_row(const DepthwiseArgs& args) {
  for (int x = 0; x < args.out_width; ++x) {
    const auto taps = [&](auto add) DEPUTY_LAMBDA {
      for (int y = 0; y < args.taps_y; ++y) {
        ptrdiff_t column = ptrdiff_t{x} * args.stride - args.before;
        for (int t = 0; t < args.taps_x; ++t, column += args.dilation) add({address<In>(args, y, column)});
      }
    };
    int channel = 0;
    for (; channel + 3 * kLanes < args.channels; channel += 4 * kLanes)
      sum_taps<In, Out, 4, 1>(args, channel, {x, 1, 1}, taps);
    for (; channel < args.channels; channel += kLanes) sum_taps<In, Out, 1, 1>(args, channel, {x, 1, 1}, taps);
  }
}

template <class In, class Out, int Rows, int Lines, int Taps>
DepthwiseKernel select_stride(int stride) {
  return stride == 1 ? sliding_row<In, Out, Rows, Lines, Taps, 1> : sliding_row<In, Out, Rows, Lines, Taps, 2>;
}

template <class In, class Out, int Taps>
DepthwiseKernel select_sliding(DepthwiseWindow window) {
  if (window.taps_y == 1) return select_stride<In, Out, 1, 1, Taps>(window.stride);
  return (window.has_second_row ? select_stride<In, Out, 2, Taps, Taps>
                                : select_stride<In, Out, 1, Taps, Taps>)(window.stride);
}

template <class In, class Out>
DepthwiseKernel select_window(DepthwiseWindow window) {
  const auto [lines, taps, stride, dilation, out_width, has_second_row] = window;
  const bool slides = (lines == 1 || lines == taps) && (stride == 1 || (stride == 2 && dilation == 1)) &&
                      (taps == 3 || taps == 5) && out_width > 2;
  if (has_second_row && (!slides || lines == 1)) return nullptr;
  if (slides) return taps == 3 ? select_sliding<In, Out, 3>(window) : select_sliding<In, Out, 5>(window);
  if (out_width <= 2) return short_row<In, Out>;  // as in a model that streams its input
  return out_width <= 4 ? general_row<In, Out, 4> : general_row<In, Out, 8>;
}

}  // namespace

DepthwiseKernel select_depthwise(Format in, Format out, DepthwiseWindow window) {
  switch (out) {
    case Format::f32:
      if (in == out) return select_window<float, float>(window);
      return window.has_second_row ? nullptr : general_row<int16_t, float, 8>;
    case Format::int8: return select_window<int8_t, int8_t>(window);
    case Format::uint8: return select_window<uint8_t, uint8_t>(window);
    case Format::int16: return select_window<int16_t, int16_t>(window);
    default: return nullptr;
  }
}

DEPUTY_KERNELS_END
