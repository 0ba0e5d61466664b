#include "deputy/cpu/kernels/exact.h"
#include "deputy/cpu/kernels/outliers.h"

DEPUTY_KERNELS_BEGIN
namespace {

constexpr float kNear2 = kNearPoint * kNearPoint, kFar2 = kFarPoint * kFarPoint;

// Each of these transforms one line of a patch or of a tile, in place.
template <class V>
HWY_INLINE void transform_input_line(V (&d)[4]) {
  const V first = d[0] - d[2], second = d[1] + d[2], third = d[2] - d[1];
  d[3] = d[3] - d[1];
  d[0] = first, d[1] = second, d[2] = third;
}

HWY_INLINE void transform_input_line(Floats (&d)[6]) {
  const Floats product = splat(kNear2 * kFar2), sum = splat(-kNear2 - kFar2);
  const Floats near_even = hn::MulAdd(d[2], splat(-kFar2), d[4]), near_odd = hn::MulAdd(d[1], splat(-kFar2), d[3]);
  const Floats far_even = hn::MulAdd(d[2], splat(-kNear2), d[4]), far_odd = hn::MulAdd(d[1], splat(-kNear2), d[3]);
  d[0] = hn::MulAdd(d[0], product, hn::MulAdd(d[2], sum, d[4]));
  d[5] = hn::MulAdd(d[1], product, hn::MulAdd(d[3], sum, d[5]));
  d[1] = hn::MulAdd(near_odd, splat(kNearPoint), near_even);
  d[2] = hn::NegMulAdd(near_odd, splat(kNearPoint), near_even);
  d[3] = hn::MulAdd(far_odd, splat(kFarPoint), far_even);
  d[4] = hn::NegMulAdd(far_odd, splat(kFarPoint), far_even);
}

template <class V>
HWY_INLINE void transform_output_line(V (&m)[4]) {
  m[0] = m[0] + m[1] + m[2];
  m[1] = m[1] - m[2] + m[3];
}

HWY_INLINE void transform_output_line(Floats (&m)[6]) {
  const Floats near_even = m[1] + m[2], near_odd = (m[1] - m[2]) * splat(kNearPoint);
  const Floats far_even = m[3] + m[4], far_odd = (m[3] - m[4]) * splat(kFarPoint);
  m[0] = m[0] + near_even + far_even;
  m[1] = near_odd + far_odd;
  m[2] = hn::MulAdd(near_even, splat(kNear2), far_even * splat(kFar2));
  m[3] = hn::MulAdd(near_odd, splat(kNear2), hn::MulAdd(far_odd, splat(kFar2), m[5]));
}

template <class In, int Tile>
bool transform_input(const PatchArgs& given) {
  constexpr int kSize = patch_size(Tile);
  constexpr bool kFloat = std::is_same_v<In, float>;
  using T = std::conditional_t<kFloat, float, int16_t>;
  constexpr hn::ScalableTag<T> kTag;
  using V = hn::Vec<decltype(kTag)>;
  const PatchArgs args = given;
  [[maybe_unused]] PatchEnergy<Tile> energy;
  for (ptrdiff_t channel = 0; channel < args.channels; channel += hn::MaxLanes(kTag)) {
    V rows[kSize][kSize];
    const In* in = static_cast<const In*>(args.in) + channel;
    DEPUTY_UNROLL for (int y = 0; y < kSize; ++y, in += args.row_stride) {
      asm("" : "+r"(in));  // or every address is worked out ahead of the loop, and spilled
      DEPUTY_UNROLL for (int x = 0; x < kSize; ++x) {
        const In* pixel = in + ptrdiff_t{x} * args.channels;
        if constexpr (kFloat) {
          rows[y][x] = load(pixel);
          energy.add(y, x, rows[y][x]);
        } else {
          rows[y][x] = hn::PromoteTo(kTag, hn::LoadU(hn::Rebind<In, decltype(kTag)>(), pixel)) -
                       hn::Set(kTag, static_cast<T>(args.zero_point));
        }
      }
      transform_input_line(rows[y]);
    }
    if constexpr (kFloat) energy.end_vector(args, channel);
    T* plane = static_cast<T*>(args.planes) + channel;
    DEPUTY_UNROLL for (int x = 0; x < kSize; ++x) {
      V column[kSize];
      DEPUTY_UNROLL for (int y = 0; y < kSize; ++y) column[y] = rows[y][x];
      transform_input_line(column);
      DEPUTY_UNROLL for (int y = 0; y < kSize; ++y, plane += args.plane_stride) {
        asm("" : "+r"(plane));
        hn::StoreU(column[y], kTag, plane);
      }
    }
  }
  return kFloat && energy.has_outlier(given);
}

template <class Out, class V>
HWY_INLINE void finish(const TileArgs& args, V sum, int channel, ptrdiff_t at) {
  Floats value;
  if constexpr (std::is_same_v<Out, float>) {
    value = sum + load(static_cast<const float*>(args.bias) + channel);
    if (args.residual != nullptr) value += load(args.residual + at);
    if (args.slopes != nullptr) value = hn::IfThenElse(value < splat(0), value * load(args.slopes + channel), value);
  } else {
    const Ints total = hn::ShiftRight<2>(sum) + load_ints(static_cast<const int32_t*>(args.bias) + channel);
    if (HWY_UNLIKELY(args.exact)) {
      const ExactRescale rescale(args.exact.from(channel), args.zero_point);
      return ByteWriter(args.clamp)
          .store_one(rescale.are_small() ? rescale.by_small(total) : rescale.by_any(total),
                     static_cast<Out*>(args.out) + at, args.channels - channel);
    }
    value = hn::MulAdd(hn::ConvertTo(kFloats, total), load(args.scales + channel), splat(args.zero_point));
  }
  store(clamp(value, splat(args.clamp.min), splat(args.clamp.max)), static_cast<Out*>(args.out) + at,
        args.channels - channel);
}

template <class Out, int Tile>
void transform_output(const TileArgs& given) {
  constexpr int kSize = patch_size(Tile);
  using T = std::conditional_t<std::is_same_v<Out, float>, float, int32_t>;
  constexpr hn::ScalableTag<T> kTag;
  using V = hn::Vec<decltype(kTag)>;
  const TileArgs args = given;
  for (int channel = 0; channel < args.channels; channel += kLanes) {
    V rows[Tile][kSize];
    const T* plane = static_cast<const T*>(args.planes) + channel;
    DEPUTY_UNROLL for (int x = 0; x < kSize; ++x) {
      V column[kSize];
      DEPUTY_UNROLL for (int y = 0; y < kSize; ++y, plane += args.plane_stride) {
        asm("" : "+r"(plane));
        column[y] = hn::LoadU(kTag, plane);
      }
      transform_output_line(column);
      DEPUTY_UNROLL for (int y = 0; y < Tile; ++y) rows[y][x] = column[y];
    }
    for (int y = 0; y < args.rows; ++y) {
      V line[kSize];
      DEPUTY_UNROLL for (int x = 0; x < kSize; ++x) line[x] = rows[y][x];
      transform_output_line(line);
      DEPUTY_UNROLL for (int x = 0; x < Tile; ++x) {
        if (x < args.columns)
          finish<Out>(args, line[x], channel, y * args.row_stride + x * args.pixel_stride + channel);
      }
    }
  }
}

}  // namespace

WinogradKernels select_winograd(Format format, int tile) {
  if (format == Format::int8) return {transform_input<int8_t, 2>, transform_output<uint8_t, 2>};
  if (format == Format::uint8) return {transform_input<uint8_t, 2>, transform_output<uint8_t, 2>};
  if (tile == 2) return {transform_input<float, 2>, transform_output<float, 2>};
  return {transform_input<float, 4>, transform_output<float, 4>};
}

DEPUTY_KERNELS_END
