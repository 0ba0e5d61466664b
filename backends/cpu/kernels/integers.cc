// Elementwise functions of plain int32, which floats could not hold. Results wrap around, and are then clamped.
#include "deputy/cpu/kernels/simd.h"

DEPUTY_KERNELS_BEGIN
namespace {

template <Function F>
HWY_INLINE Ints apply(Ints x, Ints y) {
  using enum Function;
  const Ints one = hn::Set(kInts, 1);
  if constexpr (F == identity) return x;
  if constexpr (F == add) return x + y;
  if constexpr (F == sub) return x - y;
  if constexpr (F == mul) return x * y;
  if constexpr (F == equal) return hn::IfThenElseZero(x == y, one);
  if constexpr (F == not_equal) return hn::IfThenZeroElse(x == y, one);
  if constexpr (F == less) return hn::IfThenElseZero(x < y, one);
  if constexpr (F == less_equal) return hn::IfThenZeroElse(y < x, one);
}

HWY_INLINE Ints limit_of(float bound) {
  return hn::Set(kInts, static_cast<int32_t>(std::clamp<double>(bound, INT32_MIN, INT32_MAX)));
}

template <Function F, class Out>
void map(const MapArgs& args) {
  const Ints min = limit_of(args.params->clamp.min), max = limit_of(args.params->clamp.max);
  for (ptrdiff_t row = 0; row < args.rows; ++row) {
    Out* const out = static_cast<Out*>(args.out) + row * args.out_stride;
    for (ptrdiff_t i = 0; i < args.columns; i += kLanes) {
      const auto count = static_cast<int>(args.columns - i);
      const auto read = [&](const MapOperand& operand) DEPUTY_LAMBDA {
        const int32_t* values = static_cast<const int32_t*>(operand.data) + row * operand.row_stride;
        return operand.varies ? load_ints(values + i) : hn::Set(kInts, *values);
      };
      const Ints value = apply<F>(read(args.in[0]), read(args.in[F == Function::identity ? 0 : 1]));
      if constexpr (std::is_same_v<Out, float>) {
        store(hn::ConvertTo(kFloats, value), out + i, count);
      } else if constexpr (std::is_same_v<Out, uint8_t>) {
        store_low_bits(value, out + i, count);
      } else {
        store_lanes(kInts, hn::Min(max, hn::Max(min, value)), out + i, count);
      }
    }
  }
}

template <class Out, Function... Fs>
MapKernel select_among(Function function) {
  MapKernel kernel = nullptr;
  ((kernel = function == Fs ? map<Fs, Out> : kernel), ...);
  return kernel;
}

}  // namespace

MapKernel select_integer_map(Function function, Format out) {
  using enum Function;
  if (out == Format::f32) return select_among<float, identity>(function);
  if (out == Format::uint8) return select_among<uint8_t, equal, not_equal, less, less_equal>(function);
  return out == Format::int32 ? select_among<int32_t, add, sub, mul>(function) : nullptr;
}

DEPUTY_KERNELS_END
