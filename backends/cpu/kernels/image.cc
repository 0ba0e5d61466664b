// Pooling and resampling, which work on all channels of a pixel at once.
#include "deputy/cpu/kernels/fixed_point.h"

DEPUTY_KERNELS_BEGIN
namespace {

// Integers are pooled as they are, so that their sums stay exact.
template <class T>
HWY_INLINE auto load_for_pooling(const T* from) {
  if constexpr (std::is_integral_v<T>) {
    return load_ints(from);
  } else {
    return load(from);
  }
}

HWY_INLINE Floats as_floats(Floats value) { return value; }
HWY_INLINE Floats as_floats(Ints value) { return hn::ConvertTo(kFloats, value); }

template <Pooling P, class T>
HWY_INLINE auto start_of_pooling(const T* in) {
  using Limits = std::numeric_limits<T>;
  constexpr T kStart = P == Pooling::sum ? T{0} : P == Pooling::max ? Limits::lowest() : Limits::max();
  return hn::Set(hn::DFromV<decltype(load_for_pooling(in))>(), kStart);
}

// In this order of operands, an extreme passes over a NaN, as the reference's does.
template <Pooling P, class Vector>
HWY_INLINE Vector combined(Vector pooled, Vector value) {
  return P == Pooling::sum ? pooled + value : P == Pooling::max ? hn::Max(value, pooled) : hn::Min(value, pooled);
}

// A sum of floats can overflow where their mean, or the sum of all, does not.
HWY_NOINLINE Floats pool_in_double(const PoolArgs& args, const float* in, int count) {
  float results[kLanes] = {};
  for (int lane = 0; lane < std::min(count, kLanes); ++lane) {
    double sum = 0;
    for (int y = 0; y < args.rows; ++y) {
      for (int x = 0; x < args.columns; ++x) sum += in[y * args.row_stride + x * args.column_stride + lane];
    }
    results[lane] = static_cast<float>(sum * args.finish.scale);
  }
  return load(results);
}

template <Pooling P, class T, class Vector>
HWY_INLINE void store_pooled(const PoolArgs& args, Vector pooled, const T* in, T* out, int count) {
  Floats value = as_floats(pooled);
  if constexpr (P == Pooling::sum && sizeof(T) == 1) {
    if (args.exact != nullptr) value = as_floats(rescale(pooled + ints(args.exact_start), *args.exact));
    if (args.divisor != 0) value = round_away(value / splat(args.divisor));
  }
  if (P == Pooling::sum) value = hn::MulAdd(value, splat(args.finish.scale), splat(args.finish.offset));
  if constexpr (P == Pooling::sum && std::is_same_v<T, float>) {
    const auto is_finite = hn::IsFinite(value);
    if (HWY_UNLIKELY(!hn::AllTrue(kFloats, is_finite)))
      value = hn::IfThenElse(is_finite, value, pool_in_double(PoolArgs(args), in, count));
  }
  store(clamp(value, splat(args.clamp.min), splat(args.clamp.max)), out, count);
}

// With one channel, as in a reduction of the last axis, the lanes go along the window's rows instead.
template <Pooling P, class T>
HWY_INLINE void pool_along_rows(const PoolArgs& args, const T* in, T* out) {
  constexpr hn::DFromV<decltype(load_for_pooling(in))> kTag;
  const auto neutral = start_of_pooling<P>(in);
  auto pooled = neutral;
  for (int y = 0; y < args.rows; ++y) {
    const T* row = in + y * args.row_stride;
    int x = 0;
    for (; x + kLanes <= args.columns; x += kLanes) pooled = combined<P>(pooled, load_for_pooling(row + x));
    if (x == args.columns) continue;
    pooled =
        combined<P>(pooled, hn::IfThenElse(hn::FirstN(kTag, args.columns - x), load_for_pooling(row + x), neutral));
  }
  pooled = P == Pooling::sum   ? hn::SumOfLanes(kTag, pooled)
           : P == Pooling::max ? hn::MaxOfLanes(kTag, pooled)
                               : hn::MinOfLanes(kTag, pooled);
  store_pooled<P>(args, pooled, in, out, 1);
}

template <Pooling P, class T, int Vectors>
HWY_INLINE void pool_channels(const PoolArgs& args, const T* in, T* out, int count) {
  decltype(load_for_pooling(in)) pooled[Vectors];
  DEPUTY_UNROLL for (int v = 0; v < Vectors; ++v) pooled[v] = start_of_pooling<P>(in);
  for (int y = 0; y < args.rows; ++y) {
    const T* pixel = in + y * args.row_stride;
    int x = 0;
    // Four pixels are first added to each other, so that few channels need not wait for their sums.
    for (; P == Pooling::sum && x + 4 <= args.columns; x += 4, pixel += 4 * args.column_stride) {
      const auto at = [&](int p, int c) DEPUTY_LAMBDA { return load_for_pooling(pixel + p * args.column_stride + c); };
      DEPUTY_UNROLL for (int v = 0, c = 0; v < Vectors; ++v, c += kLanes) {
        pooled[v] += (at(0, c) + at(1, c)) + (at(2, c) + at(3, c));
      }
    }
    for (; x < args.columns; ++x, pixel += args.column_stride) {
      DEPUTY_UNROLL for (int v = 0; v < Vectors; ++v) {
        pooled[v] = combined<P>(pooled[v], load_for_pooling(pixel + v * kLanes));
      }
    }
  }
  DEPUTY_UNROLL for (int v = 0; v < Vectors; ++v)
      store_pooled<P>(args, pooled[v], in + v * kLanes, out + v * kLanes, count - v * kLanes);
}

template <Pooling P, class T>
void pool(const PoolArgs& shared) {
  const PoolArgs args = shared;  // a copy, which the stores cannot alias
  const T* in = static_cast<const T*>(args.in);
  T* out = static_cast<T*>(args.out);
  const int channels = args.channels;
  for (int pixel = 0; pixel < args.pixels; ++pixel, in += args.window_stride, out += args.column_stride) {
    if (args.column_stride == 1 && args.columns > 4) {
      pool_along_rows<P>(args, in, out);
      continue;
    }
    int c = 0;
    for (; c + 3 * kLanes < channels; c += 4 * kLanes) pool_channels<P, T, 4>(args, in + c, out + c, channels - c);
    for (; c + kLanes < channels; c += 2 * kLanes) pool_channels<P, T, 2>(args, in + c, out + c, channels - c);
    if (c < channels) pool_channels<P, T, 1>(args, in + c, out + c, channels - c);
  }
}

void max_with_tap(const PoolArgs& shared) {
  const PoolArgs args = shared;
  for (ptrdiff_t pixel = 0; pixel < args.pixels; ++pixel) {
    for (int c = 0; c < args.channels; c += kLanes) {
      const float* window = static_cast<const float*>(args.in) + pixel * args.window_stride + c;
      Floats best = splat(std::numeric_limits<float>::lowest());
      Ints best_tap = hn::Set(kInts, args.first_tap);
      for (int y = 0; y < args.rows; ++y) {
        for (int x = 0; x < args.columns; ++x) {
          const Floats value = load(window + y * args.row_stride + x * args.column_stride);
          const Ints tap = hn::Set(kInts, args.first_tap + y * args.taps_x + x);
          best_tap = hn::IfThenElse(hn::RebindMask(kInts, value > best), tap, best_tap);
          best = hn::IfThenElse(value > best, value, best);
        }
      }
      const ptrdiff_t at = pixel * args.column_stride + c;
      store(clamp(best, splat(args.clamp.min), splat(args.clamp.max)), static_cast<float*>(args.out) + at,
            args.channels - c);
      store(hn::ConvertTo(kFloats, best_tap) + splat(args.tap_margin), args.taps + at, args.channels - c);
    }
  }
}

template <class T>
PoolKernel select_pooling(Pooling pooling) {
  if (pooling == Pooling::sum) return pool<Pooling::sum, T>;
  return pooling == Pooling::max ? pool<Pooling::max, T> : pool<Pooling::min, T>;
}

// Floats go in two halves, since the difference of two large ones can overflow.
HWY_INLINE Floats half_rise(Floats first, Floats second) {
  return hn::MulSub(second, splat(0.5f), first * splat(0.5f));
}

HWY_INLINE Floats risen(Floats first, Floats half, Floats weight) {
  return hn::MulAdd(half, weight, hn::MulAdd(half, weight, first));
}

template <class T>
HWY_INLINE Floats blend(Floats first, Floats second, Floats weight) {
  if constexpr (std::is_same_v<T, float>) return risen(first, half_rise(first, second), weight);
  return hn::MulAdd(second - first, weight, first);
}

// The weights for int8 have ten bits. A first blend with them is exact in a float, and a second is not.
HWY_INLINE Ints blend_exactly(Floats first, Floats second, Floats weight) {
  const auto whole = [](Floats value) DEPUTY_LAMBDA { return hn::ConvertTo(kInts, value * splat(0x1p10f)); };
  return rounding_shift(hn::ShiftLeft<10>(whole(first)) + whole(second - first) * whole(weight), 20);
}

template <class T>
void resize(const ResizeArgs& args) {
  const T* upper = static_cast<const T*>(args.in) + args.y.first;
  const T* lower = static_cast<const T*>(args.in) + args.y.second;
  const Floats down = splat(args.y.weight);
  const int channels = args.channels;
  T* out = static_cast<T*>(args.out);
  for (int x = 0; x < args.width; ++x, out += channels) {
    const Blend across = args.x[x];
    const Floats weight = splat(across.weight);
    const int room = (args.width - x) * channels;  // lanes that spill into the next pixels are overwritten later
    for (int c = 0; c < channels; c += kLanes) {
      const Floats top = blend<T>(load(upper + across.first + c), load(upper + across.second + c), weight);
      const Floats bottom = blend<T>(load(lower + across.first + c), load(lower + across.second + c), weight);
      if constexpr (std::is_same_v<T, int8_t>) {
        store_low_bits(blend_exactly(top, bottom, down), out + c, room - c);
      } else {
        store(blend<T>(top, bottom, down), out + c, room - c);
      }
    }
  }
}

// When it enlarges, several pixels lie between the same two columns, which are blended down only once.
void resize_floats(const ResizeArgs& args) {
  constexpr int kMostVectors = 32;
  const int channels = args.channels, width = args.width;
  if (channels > kMostVectors * kLanes) return resize<float>(args);
  const float* upper = static_cast<const float*>(args.in) + args.y.first;
  const float* lower = static_cast<const float*>(args.in) + args.y.second;
  const Floats down = splat(args.y.weight);
  float* out = static_cast<float*>(args.out);
  Floats left[kMostVectors], rise[kMostVectors];
  Blend last{-1, -1, 0};
  for (int x = 0; x < width; ++x, out += channels) {
    const Blend across = args.x[x];
    for (int c = 0; c < channels && (across.first != last.first || across.second != last.second); c += kLanes) {
      left[c / kLanes] = blend<float>(load(upper + across.first + c), load(lower + across.first + c), down);
      rise[c / kLanes] = half_rise(
          left[c / kLanes], blend<float>(load(upper + across.second + c), load(lower + across.second + c), down));
    }
    last = across;
    const int room = (width - x) * channels;
    for (int c = 0, v = 0; c < channels; c += kLanes, ++v)
      store(risen(left[v], rise[v], splat(across.weight)), out + c, room - c);
  }
}

}  // namespace

PoolKernel select_pool(Pooling pooling, Format format) {
  if (format == Format::f32) return pooling == Pooling::max_with_tap ? max_with_tap : select_pooling<float>(pooling);
  if (format == Format::int16) return select_pooling<int16_t>(pooling);
  return format == Format::int8 ? select_pooling<int8_t>(pooling) : select_pooling<uint8_t>(pooling);
}

ResizeKernel select_resize(Format format) {
  if (format == Format::f32) return resize_floats;
  if (format == Format::int16) return resize<int16_t>;
  return format == Format::int8 ? resize<int8_t> : resize<uint8_t>;
}

void unpool(const UnpoolArgs& args) {
  const int channels = args.channels;
  float* out = args.out;
  for (int ty = 0; ty < args.taps_y; ++ty) {
    for (ptrdiff_t x = 0; x < args.width; ++x) {
      const float* values = args.values + x * channels;
      const float* taps = args.taps + x * channels;
      for (int tx = 0; tx < args.taps_x; ++tx, out += channels) {
        const Floats tap = splat(static_cast<float>(ty * args.taps_x + tx));
        for (int c = 0; c < channels; c += kLanes) {
          store(hn::IfThenElseZero(hn::Trunc(load(taps + c)) == tap, load(values + c)), out + c, channels - c);
        }
      }
    }
  }
}

DEPUTY_KERNELS_END
