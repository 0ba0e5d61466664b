// Kernels over one contiguous run of values.
#include "deputy/cpu/kernels/functions.h"

DEPUTY_KERNELS_BEGIN
namespace {

HWY_INLINE int lanes_left(ptrdiff_t count) { return count < kLanes ? static_cast<int>(count) : kLanes; }

template <class Byte>
void widen_bytes(const Byte* in, int zero_point, int16_t* out, ptrdiff_t count) {
  constexpr hn::Rebind<Byte, hn::ScalableTag<int16_t>> kHalf;
  const Shorts zero = hn::Set(kShorts, static_cast<int16_t>(zero_point));
  for (ptrdiff_t i = 0; i < count; i += 2 * kLanes) {
    hn::StoreU(hn::PromoteTo(kShorts, hn::LoadU(kHalf, in + i)) - zero, kShorts, out + i);
  }
}

}  // namespace

void widen(Format format, const void* in, int zero_point, int16_t* out, ptrdiff_t count) {
  if (format == Format::int8) return widen_bytes(static_cast<const int8_t*>(in), zero_point, out, count);
  widen_bytes(static_cast<const uint8_t*>(in), zero_point, out, count);
}

Clamp range(const float* in, ptrdiff_t count) {
  Floats min = splat(0);
  Floats max = splat(0);
  for (ptrdiff_t i = 0; i < count; i += kLanes) {
    const Floats value = first_lanes(load(in + i), count - i, 0);
    min = hn::Min(value, min);
    max = hn::Max(value, max);
  }
  return {hn::GetLane(hn::MinOfLanes(kFloats, min)), hn::GetLane(hn::MaxOfLanes(kFloats, max))};
}

void quantize(const float* in, Affine encode, Clamp limits, int16_t* out, ptrdiff_t count) {
  for (ptrdiff_t i = 0; i < count; i += kLanes) {
    const Floats real =
        clamp(load(in + i) * splat(encode.scale) + splat(encode.offset), splat(limits.min), splat(limits.max));
    const Floats rounded = round_away(real) - splat(encode.offset);
    store_lanes(kNarrow<int16_t>, hn::DemoteTo(kNarrow<int16_t>, hn::ConvertTo(kInts, rounded)), out + i,
                lanes_left(count - i));
  }
}

float sum(const float* in, ptrdiff_t count) {
  Floats even = splat(0);
  Floats odd = splat(0);
  ptrdiff_t i = 0;
  for (; i + 2 * kLanes <= count; i += 2 * kLanes) {
    even += load(in + i);
    odd += load(in + i + kLanes);
  }
  for (; i < count; i += kLanes) even += first_lanes(load(in + i), count - i, 0);
  return hn::GetLane(hn::SumOfLanes(kFloats, even + odd));
}

void softmax(const float* in, float beta, float* out, int count) {
  Floats max = splat(in[0]);
  for (int i = 0; i < count; i += kLanes) max = hn::Max(first_lanes(load(in + i), count - i, in[0]), max);
  max = hn::MaxOfLanes(kFloats, max);

  Floats total = splat(0);
  for (int i = 0; i < count; i += kLanes) {
    const Floats power = exp_nonpositive((load(in + i) - max) * splat(beta));
    total += first_lanes(power, count - i, 0);
    store(power, out + i, count - i);
  }
  const Floats scale = splat(1) / hn::SumOfLanes(kFloats, total);
  for (int i = 0; i < count; i += kLanes) store(load_lanes(kFloats, out + i, count - i) * scale, out + i, count - i);
}

// Parts whose squares would leave the range of floats are first scaled by a power of two.
void magnitudes(const float* in, float* out, int count) {
  for (ptrdiff_t i = 0; i < count; i += kLanes) {
    const Floats first = load(in + 2 * i);
    const Floats second = 2 * (count - i) > kLanes ? load(in + 2 * i + kLanes) : first;
    const Floats real = hn::Abs(hn::ConcatEven(kFloats, second, first));
    const Floats imaginary = hn::Abs(hn::ConcatOdd(kFloats, second, first));
    const auto is_large = real + imaginary > splat(0x1p40f);
    const auto is_small = real + imaginary < splat(0x1p-40f);
    const Floats there = hn::IfThenElse(is_large, splat(0x1p-80f), hn::IfThenElse(is_small, splat(0x1p80f), splat(1)));
    const Floats back = hn::IfThenElse(is_large, splat(0x1p80f), hn::IfThenElse(is_small, splat(0x1p-80f), splat(1)));
    const Floats x = real * there;
    const Floats y = imaginary * there;
    const auto is_infinite = hn::Or(hn::IsInf(real), hn::IsInf(imaginary));  // even beside a NaN
    store(hn::IfThenElse(is_infinite, splat(kInfinity), hn::Sqrt(hn::MulAdd(x, x, y * y)) * back), out + i,
          lanes_left(count - i));
  }
}

DEPUTY_KERNELS_END
