// Elementwise functions. Integers are decoded to floats and encoded again, so one loop serves every type.
#include <array>

#include "deputy/cpu/kernels/fixed_point.h"
#include "deputy/cpu/kernels/functions.h"

DEPUTY_KERNELS_BEGIN
namespace {

template <Function F>
HWY_INLINE Floats apply(Floats x, Floats y) {
  using enum Function;
  if constexpr (F == identity) return x;
  if constexpr (F == abs) return hn::Abs(x);
  if constexpr (F == ceil) return hn::Ceil(x);
  if constexpr (F == count_steps) return hn::IfThenZeroElse(hn::IsNaN(x), round_away(x / y));
  if constexpr (F == elu) return hn::IfThenElse(x < splat(0), exp_nonpositive(x) - splat(1), x);
  if constexpr (F == exp) return DEPUTY_ISA::exp(x);
  if constexpr (F == floor) return hn::Floor(x);
  if constexpr (F == gelu) return x * normal_cdf(x);
  if constexpr (F == gelu_tanh) return x * DEPUTY_ISA::logistic(x * polynomial(x * x, 1.59576912f, 0.0713548163f));
  if constexpr (F == hard_swish) return x * clamp(polynomial(x, 0.5f, 1.f / 6), splat(0), splat(1));
  if constexpr (F == log) return DEPUTY_ISA::log(x);
  if constexpr (F == logistic) return DEPUTY_ISA::logistic(x);
  if constexpr (F == neg) return hn::Neg(x);
  if constexpr (F == round) return hn::Round(x);
  if constexpr (F == rsqrt) return splat(1) / hn::Sqrt(x);
  if constexpr (F == sqrt) return hn::Sqrt(x);
  if constexpr (F == square) return x * x;
  if constexpr (F == swish) return x * DEPUTY_ISA::logistic(x);
  if constexpr (F == tanh) return DEPUTY_ISA::tanh(x);
  if constexpr (F == add) return x + y;
  if constexpr (F == sub) return x - y;
  if constexpr (F == mul) return x * y;
  if constexpr (F == div) return x / y;
  if constexpr (F == maximum) return hn::Max(x, y);
  if constexpr (F == minimum) return hn::Min(x, y);
  if constexpr (F == prelu || F == leaky_relu) return hn::IfThenElse(x < splat(0), x * y, x);
  if constexpr (F == squared_difference) return (x - y) * (x - y);
  if constexpr (F == equal) return hn::IfThenElseZero(x == y, splat(1));
  if constexpr (F == not_equal) return hn::IfThenZeroElse(x == y, splat(1));
  if constexpr (F == less) return hn::IfThenElseZero(x < y, splat(1));
  if constexpr (F == less_equal) return hn::IfThenElseZero(x <= y, splat(1));
}

// From steps of the operands' scales to steps of the result's.
template <Function F>
HWY_INLINE Floats apply_fixed(Floats x, Floats y, const std::array<FixedFactor, 3>& factors) {
  if constexpr (F == Function::fixed_mul)
    return hn::ConvertTo(kFloats, rescale(hn::ConvertTo(kInts, x * y), factors[2]));
  const Ints first = rescale(hn::ShiftLeft<MapParams::kSpareBits>(hn::ConvertTo(kInts, x)), factors[0]);
  const Ints second = rescale(hn::ShiftLeft<MapParams::kSpareBits>(hn::ConvertTo(kInts, y)), factors[1]);
  return hn::ConvertTo(kFloats, rescale(F == Function::fixed_add ? first + second : first - second, factors[2]));
}

// One operand's row. One that does not vary is read from a vector of copies, so that the loop need not know.
template <class T>
class Reader {
 public:
  HWY_INLINE Reader(const MapOperand& operand, int row, Affine decode, T* copies)
      : next_(static_cast<const T*>(operand.data) + row * operand.row_stride),
        scale_(splat(decode.scale)),
        offset_(splat(decode.offset)) {
    if (operand.varies) return;
    hn::StoreU(hn::Set(kNarrow<T>, *next_), kNarrow<T>, copies);
    next_ = copies;
    step_ = 0;
  }

  HWY_INLINE Floats next(int count) {
    const Floats value = count >= kLanes ? load(next_) : load_tail(next_, count);
    next_ += step_;
    return std::is_integral_v<T> ? (value + offset_) * scale_ : value;  // so that zero stays exact
  }

 private:
  const T* next_;
  ptrdiff_t step_ = kLanes;
  Floats scale_;
  Floats offset_;
};

template <Function F, class In, class Out>
void map(const MapArgs& args) {
  constexpr bool kBinary = F >= Function::add;
  const MapParams& params = *args.params;
  const Floats scale = splat(params.encode.scale);
  const Floats offset = splat(params.encode.offset);
  const Floats min = splat(params.clamp.min);
  const Floats max = splat(params.clamp.max);
  const Floats alpha = splat(params.alpha);
  const std::array factors = std::to_array(params.fixed);
  for (int row = 0; row < args.rows; ++row) {
    In copies[2][kLanes];
    Reader<In> x(args.in[0], row, params.decode[0], copies[0]);
    Reader<In> y(args.in[kBinary ? 1 : 0], row, params.decode[1], copies[1]);
    const auto next = [&](int count) DEPUTY_LAMBDA {
      Floats value;
      if constexpr (F >= Function::fixed_add && F <= Function::fixed_mul) {
        value = apply_fixed<F>(x.next(count), y.next(count), factors);
      } else {
        value = apply<F>(x.next(count), kBinary ? y.next(count) : alpha);
      }
      return clamp(std::is_integral_v<Out> ? hn::MulAdd(value, scale, offset) : value, min, max);
    };
    Out* out = static_cast<Out*>(args.out) + row * args.out_stride;
    int left = args.columns;
    for (; left >= kLanes; left -= kLanes, out += kLanes) store(next(kLanes), out);
    if (left > 0) store(next(left), out, left);
  }
}

// A byte shuffle looks up 16 entries, and gives 0 for an index with its top bit set. Adding 0x70 with saturation sets
// that bit in every index that is not below 16.
void lookup(const MapArgs& args) {
  constexpr int kCount = static_cast<int>(hn::MaxLanes(kBytes));
  for (int row = 0; row < args.rows; ++row) {
    const uint8_t* in = static_cast<const uint8_t*>(args.in[0].data) + row * args.in[0].row_stride;
    uint8_t* out = static_cast<uint8_t*>(args.out) + row * args.out_stride;
    const uint8_t* table = args.params->table;
    for (int left = args.columns; left > 0; left -= kCount, in += kCount, out += kCount) {
      auto index = load_lanes(kBytes, in, left);
      auto result = hn::Zero(kBytes);
      DEPUTY_UNROLL for (int part = 0; part < 256; part += 16) {
        const auto within_part = HWY_ARCH_X86 ? hn::SaturatedAdd(index, hn::Set(kBytes, 0x70)) : index;
        result |= hn::TableLookupBytesOr0(hn::LoadDup128(kBytes, table + part), within_part);
        index -= hn::Set(kBytes, 16);
      }
      store_lanes(kBytes, result, out, left);
    }
  }
}

template <class In, class Out, Function... Fs>
MapKernel select_among(Function function) {
  MapKernel kernel = nullptr;
  ((kernel = function == Fs ? map<Fs, In, Out> : kernel), ...);
  return kernel;
}

template <class Byte>
MapKernel select_for_bytes(Function function, Format out) {
  using enum Function;
  if (out == Format::f32) return select_among<Byte, float, identity>(function);
  if (out == Format::int16) return select_among<Byte, int16_t, identity>(function);
  if (function == lookup) return DEPUTY_ISA::lookup;
  return select_among<Byte, uint8_t, identity, add, sub, mul, maximum, minimum, prelu, squared_difference, fixed_add,
                      fixed_sub, fixed_mul>(function);
}

MapKernel select_for_int16(Function function, Format out) {
  using enum Function;
  if (out == Format::f32) return select_among<int16_t, float, identity>(function);
  if (is_byte(out)) return select_among<int16_t, uint8_t, identity>(function);
  return select_among<int16_t, int16_t, identity, leaky_relu, add, sub, mul, maximum, minimum>(function);
}

}  // namespace

MapKernel select_map(Function function, Format in, Format out) {
  using enum Function;
  if (in == Format::int8) return select_for_bytes<int8_t>(function, out);
  if (in == Format::uint8) return select_for_bytes<uint8_t>(function, out);
  if (in == Format::int16) return select_for_int16(function, out);
  if (out == Format::int16) return select_among<float, int16_t, identity>(function);
  if (is_byte(out))
    return select_among<float, uint8_t, identity, count_steps, equal, not_equal, less, less_equal>(function);
  return select_among<float, float, identity, abs, ceil, elu, exp, floor, gelu, gelu_tanh, hard_swish, leaky_relu, log,
                      logistic, neg, round, rsqrt, sqrt, square, swish, tanh, add, sub, mul, div, maximum, minimum,
                      prelu, squared_difference>(function);
}

DEPUTY_KERNELS_END
