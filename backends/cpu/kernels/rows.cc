// Kernels over one contiguous run of values.
#include "deputy/cpu/kernels/functions.h"

DEPUTY_KERNELS_BEGIN
namespace {

// body(start, lanes). Only the last call has the tests for a part of a vector.
template <class Body>
HWY_INLINE void for_each_vector(ptrdiff_t count, Body body) {
  ptrdiff_t i = 0;
  for (; i + kLanes <= count; i += kLanes) body(i, kLanes);
  if (i < count) body(i, static_cast<int>(count - i));
}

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
  ptrdiff_t i = 0;
  for (; i + 2 * kLanes <= count; i += 2 * kLanes) {  // in pairs, which halves the wait for each comparison
    const Floats first = load(in + i), second = load(in + i + kLanes);
    min = hn::Min(hn::Min(first, hn::Min(second, splat(0))), min);
    max = hn::Max(hn::Max(first, hn::Max(second, splat(0))), max);
  }
  for (; i < count; i += kLanes) {
    const Floats value = first_lanes(load(in + i), count - i, 0);
    min = hn::Min(value, min);
    max = hn::Max(value, max);
  }
  return {hn::GetLane(hn::MinOfLanes(kFloats, min)), hn::GetLane(hn::MaxOfLanes(kFloats, max))};
}

void quantize(const float* in, Affine encode, Clamp limits, int16_t* out, ptrdiff_t count) {
  const Floats scale = splat(encode.scale), offset = splat(encode.offset), bias = splat(kRoundingBias - encode.offset);
  const Floats min = splat(limits.min), max = splat(limits.max);
  for_each_vector(count, [&](ptrdiff_t i, int lanes) DEPUTY_LAMBDA {
    const Floats rounded = round_away(clamp(load(in + i) * scale + offset, min, max));
    store_low_bits(hn::BitCast(kInts, rounded + bias), out + i, lanes);
  });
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

// Each lane keeps the first of its own largest values. The choice among lanes takes no branch, which would mispredict.
int index_of_largest(const float* in, float sign, int count) {
  Floats largest = splat(*in * sign);
  Ints found = hn::Zero(kInts), index = hn::Iota(kInts, 0);
  for_each_vector(count, [&](ptrdiff_t i, int lanes) DEPUTY_LAMBDA {
    const Floats value = first_lanes(load(in + i) * splat(sign), lanes, -kInfinity);
    found = hn::IfThenElse(hn::RebindMask(kInts, value > largest), index, found);
    largest = hn::IfThenElse(value > largest, value, largest);
    index += hn::Set(kInts, kLanes);
  });
  const auto is_smaller = hn::RebindMask(kInts, largest < hn::MaxOfLanes(kFloats, largest));
  return hn::GetLane(hn::MinOfLanes(kInts, hn::IfThenElse(is_smaller, hn::Set(kInts, INT32_MAX), found)));
}

// Each pass ends in a long wait for its last value, so it takes several rows, whose waits overlap.
void softmax(const SoftmaxArgs& args) {
  constexpr int kRows = 8;
  const Floats factor = splat(args.factor), beta = splat(args.beta);
  const ptrdiff_t count = args.columns;
  const int most = std::clamp(4096 / args.columns, 1, kRows);  // that stay in the L1 cache
  for (int first = 0; first < args.rows; first += most) {
    const int rows = std::min(most, args.rows - first);
    Floats maxima[kRows], scales[kRows];
    for (int r = 0; r < rows; ++r) {
      const float* in = args.in + (first + r) * count;
      Floats max = splat(-kInfinity);
      for_each_vector(count, [&](ptrdiff_t i, int lanes) DEPUTY_LAMBDA {
        max = hn::Max(first_lanes(load(in + i), lanes, in[0]) * factor, max);
      });
      maxima[r] = hn::MaxOfLanes(kFloats, max);
    }
    for (int r = 0; r < rows; ++r) {
      const float* in = args.in + (first + r) * count;
      float* out = args.out + (first + r) * count;
      Floats total = splat(0);
      for_each_vector(count, [&](ptrdiff_t i, int lanes) DEPUTY_LAMBDA {
        const Floats power = exp_nonpositive((load(in + i) * factor - maxima[r]) * beta);
        total += first_lanes(power, lanes, 0);
        store(power, out + i, lanes);
      });
      scales[r] = splat(1) / hn::SumOfLanes(kFloats, total);
    }
    for (int r = 0; r < rows; ++r) {
      float* out = args.out + (first + r) * count;
      for_each_vector(count, [&](ptrdiff_t i, int lanes) DEPUTY_LAMBDA {
        store(load_lanes(kFloats, out + i, lanes) * scales[r], out + i, lanes);
      });
    }
  }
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
          static_cast<int>(count - i));
  }
}

DEPUTY_KERNELS_END
