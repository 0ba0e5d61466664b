// Elementwise functions. Integers are decoded to floats and encoded again, so one loop serves every type.
#include <array>

#include "deputy/cpu/kernels/bytes.h"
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
  if constexpr (F == cos || F == sin) return wave<F == cos>(x);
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

constexpr bool is_fixed(Function function) {
  return function >= Function::fixed_add && function <= Function::fixed_mul;
}

// The coarser operand of a sum has a factor of exactly a half.
HWY_INLINE Ints on_common_scale(Ints steps, FixedFactor factor) {
  if (factor.exponent == 0 && factor.mantissa == 1 << 30) return hn::ShiftLeft<MapParams::kSpareBits - 1>(steps);
  return rescale(hn::ShiftLeft<MapParams::kSpareBits>(steps), factor);
}

// Takes quantized operands without their zero points, which need nine bits, and gives the result in its own scale.
template <Function F>
HWY_INLINE Ints apply_fixed(Ints x, Ints y, const std::array<FixedFactor, 3>& factors) {
  if constexpr (F == Function::fixed_mul) return rescale(x * y, factors[2]);
  const Ints first = on_common_scale(x, factors[0]), second = on_common_scale(y, factors[1]);
  return rescale(F == Function::fixed_add ? first + second : first - second, factors[2]);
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

  // From the zero point.
  HWY_INLINE Ints next_steps(int count) {
    const Ints value = count >= kLanes ? load_ints(next_) : hn::ConvertTo(kInts, load_tail(next_, count));
    next_ += step_;
    return value + hn::ConvertTo(kInts, offset_);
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
      if constexpr (is_fixed(F)) {
        return hn::ConvertTo(kFloats, apply_fixed<F>(x.next_steps(count), y.next_steps(count), factors)) + offset;
      } else {
        const Floats value = apply<F>(x.next(count), kBinary ? y.next(count) : alpha);
        return std::is_integral_v<Out> ? hn::MulAdd(value, scale, offset) : value;
      }
    };
    Out* out = static_cast<Out*>(args.out) + row * args.out_stride;
    int left = args.columns;
    if constexpr (sizeof(Out) == 1) {
      const ByteWriter writer(params.clamp);
      for (; left >= 4 * kLanes; left -= 4 * kLanes, out += 4 * kLanes)
        writer.store_four<Floats>({next(kLanes), next(kLanes), next(kLanes), next(kLanes)}, out, out + 2 * kLanes);
    }
    for (; left >= kLanes; left -= kLanes, out += kLanes) store(clamp(next(kLanes), min, max), out);
    if (left > 0) store(clamp(next(left), min, max), out, left);
  }
}

// A byte shuffle looks up 16 entries, so the table goes in parts, and the index falls by 16 from each to the next. Arm
// gives 0 for any index outside a part. x86 does so only for a negative one, so there each part also undoes the one
// before. The table's two halves share the indices, and the top bit picks between them.
void lookup(const MapArgs& args) {
  constexpr int kCount = static_cast<int>(hn::MaxLanes(kBytes)), kParts = 8;
  constexpr hn::ScalableTag<int8_t> kSigned;
  hn::Vec<decltype(kBytes)> parts[2 * kParts];
  DEPUTY_UNROLL for (ptrdiff_t p = 0; p < ptrdiff_t{2} * kParts; ++p) {
    parts[p] = hn::LoadDup128(kBytes, args.params->table + 16 * p);
    if (HWY_ARCH_X86 && p % kParts > 0) parts[p] ^= hn::LoadDup128(kBytes, args.params->table + 16 * (p - 1));
  }
  for (int row = 0; row < args.rows; ++row) {
    const uint8_t* in = static_cast<const uint8_t*>(args.in[0].data) + row * args.in[0].row_stride;
    uint8_t* out = static_cast<uint8_t*>(args.out) + row * args.out_stride;
    for (int left = args.columns; left > 0; left -= kCount, in += kCount, out += kCount) {
      const auto bytes = load_lanes(kBytes, in, left);
      auto index = bytes & hn::Set(kBytes, 0x7f), low = hn::Zero(kBytes), high = low;
      DEPUTY_UNROLL for (int p = 0; p < kParts; ++p, index -= hn::Set(kBytes, 16)) {
        pin(index.raw);  // or each part gets a constant of its own, in a register that a part could have had
        low ^= hn::TableLookupBytesOr0(parts[p], index);
        high ^= hn::TableLookupBytesOr0(parts[kParts + p], index);
      }
      const auto is_high = hn::RebindMask(kBytes, hn::BitCast(kSigned, bytes) < hn::Zero(kSigned));
      store_lanes(kBytes, hn::IfThenElse(is_high, high, low), out, left);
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
  if (in == Format::int32) return select_integer_map(function, out);
  if (in == Format::int8) return select_for_bytes<int8_t>(function, out);
  if (in == Format::uint8) return select_for_bytes<uint8_t>(function, out);
  if (in == Format::int16) return select_for_int16(function, out);
  if (out == Format::int16) return select_among<float, int16_t, identity>(function);
  if (is_byte(out))
    return select_among<float, uint8_t, identity, count_steps, equal, not_equal, less, less_equal>(function);
  return select_among<float, float, identity, abs, ceil, cos, elu, exp, floor, gelu, gelu_tanh, hard_swish, leaky_relu,
                      log, logistic, neg, round, rsqrt, sin, sqrt, square, swish, tanh, add, sub, mul, div, maximum,
                      minimum, prelu, squared_difference>(function);
}

DEPUTY_KERNELS_END
