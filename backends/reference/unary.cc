#include "deputy/ops/unary.h"

#include <array>
#include <numbers>

#include "deputy/reference/curves.h"
#include "deputy/reference/elements.h"

namespace deputy::reference {
namespace {

using namespace ops;

constexpr Bounds range_of(Relu) { return {.min = 0}; }
constexpr Bounds range_of(Relu0To1) { return {0, 1}; }
constexpr Bounds range_of(Relu6) { return {0, 6}; }
constexpr Bounds range_of(ReluN1To1) { return {-1, 1}; }

template <class Op>
concept Clamp = requires(Op op) {
  range_of(op);
};

// The functions themselves.

float apply(Ceil, float x) { return std::ceil(x); }
float apply(Cos, float x) { return std::cos(x); }
float apply(Elu, float x) { return x < 0 ? std::expm1(x) : x; }
float apply(Exp, float x) { return std::exp(x); }
float apply(Floor, float x) { return std::floor(x); }
float apply(LeakyRelu op, float x) { return x > 0 ? x : x * op.alpha; }
float apply(Log, float x) { return std::log(x); }
float apply(Logistic, float x) { return 1 / (1 + std::exp(-x)); }
float apply(Round, float x) { return std::nearbyint(x); }
float apply(Rsqrt, float x) { return 1 / std::sqrt(x); }
float apply(Sin, float x) { return std::sin(x); }
float apply(Sqrt, float x) { return std::sqrt(x); }
float apply(Square, float x) { return x * x; }
float apply(Tanh, float x) { return std::tanh(x); }
float apply(Clamp auto op, float x) { return std::clamp(x, range_of(op).min, range_of(op).max); }

float apply(HardSwish, float x) {
  const float sixfold = x * std::clamp(x + 3, 0.0f, 6.0f);
  return std::isinf(sixfold) ? x : sixfold / 6;
}

float apply(Gelu op, float x) {
  constexpr float kRootOfTwoOverPi = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  constexpr float kRootOfHalf = std::numbers::sqrt2 / 2;
  return op.approximate ? 0.5f * x * (1 + std::tanh(kRootOfTwoOverPi * (x + 0.044715f * x * x * x)))
                        : 0.5f * x * std::erfc(-x * kRootOfHalf);
}

// These are exact in any type. The lowest integer is its own negative.
auto apply(Abs, auto x) { return x <= 0 ? 0 - x : x; }
auto apply(Neg, auto x) { return -x; }
auto apply(Sign, auto x) { return static_cast<decltype(x)>((x > 0) - (x < 0)); }

double apply(ComplexAbs, Complex128 z) { return std::abs(z); }
double apply(Imag, Complex128 z) { return z.imag(); }
double apply(Real, Complex128 z) { return z.real(); }

// On quantized numbers: from steps of the input's scale to steps of the output's. Most go by way of the real function,
// and the overloads are those that LiteRT rounds otherwise.

struct UnaryScales {
  float input;
  float output;
};

template <class Op>
int64_t apply_quantized(Op op, int32_t x, UnaryScales scales) {
  return nearest(apply(op, scales.input * static_cast<float>(x)) * (1 / scales.output));
}

int64_t apply_quantized(Clamp auto, int32_t x, UnaryScales scales) {
  return Multiplier::of(scales.input / scales.output)(x);
}

int64_t apply_quantized(Abs, int32_t x, UnaryScales scales) {
  return Multiplier::of(scales.input / scales.output)(std::abs(x));
}

int64_t apply_quantized(LeakyRelu op, int32_t x, UnaryScales scales) {
  return Multiplier::of(scales.input * (x < 0 ? op.alpha : 1) / scales.output)(x);
}

int64_t apply_quantized(Sqrt op, int32_t x, UnaryScales scales) {
  return truncate_to<int32_t>(apply(op, scales.input * static_cast<float>(x)) / scales.output);
}

int64_t apply_quantized(Rsqrt, int32_t x, UnaryScales scales) {
  if (x <= 0) return x == 0 ? INT32_MAX : 0;
  constexpr int kFractionBits = 20;
  Multiplier root = reciprocal_square_root(x);
  Multiplier rescale = Multiplier::of(1.0 / (std::sqrt(scales.input) * scales.output));
  root.exponent += kFractionBits;
  rescale.exponent -= kFractionBits;
  return rescale(root(1));
}

// x * gate in 16 bits, where the gate rises from 0 at x = -3 to 1 at x = 3.
int64_t apply_quantized(HardSwish op, int32_t x, UnaryScales scales) {
  const auto fine = static_cast<int16_t>(x * 128);
  const float fine_scale = scales.input / 128;
  const Multiplier to_output = Multiplier::of(fine_scale / scales.output);
  if (to_output.exponent > 0) return apply_quantized<HardSwish>(op, x, scales);  // would not fit

  // x / 3 in Q0. The last doubling comes after the mantissa, so that only a result beyond 1 saturates.
  const Multiplier to_thirds = Multiplier::of(fine_scale / (3.0f / 32768));
  const int early_bits = std::max(to_thirds.exponent - 1, 0);
  const int16_t thirds = times_power_of_two(
      fixed_product(times_power_of_two(fine, early_bits), to_thirds.short_mantissa()), to_thirds.exponent - early_bits);
  const int32_t gate = (thirds + 32768) / 2;
  return times_power_of_two(gate * fixed_product(fine, to_output.short_mantissa()) / 32768, to_output.exponent);
}

template <class Op, class T>
Status on_each_plain(const Op& op, const Call& call) {
  return map_elements<T>(call, [&](T x) { return apply(op, x); });
}

template <class T, class Op>
QuantizedOutput<T> output_of(const Op& op, const Call& call) {
  if constexpr (Clamp<Op>) return QuantizedOutput<T>(call.output(), range_of(op));
  return QuantizedOutput<T>(call.output());
}

// A byte has few enough values to work out the result for each.
template <class Op, class T>
Status on_bytes(const Op& op, const Call& call) {
  const Affine input(call[0]);
  const QuantizedOutput<T> output = output_of<T>(op, call);
  std::array<T, 256> table{};
  for (int byte = 0; byte < 256; ++byte) {
    const int32_t steps = static_cast<T>(byte) - input.zero;
    table[byte] = output.from_steps(apply_quantized(op, steps, {input.scale, output.scale}));
  }
  std::ranges::transform(call.read<uint8_t>(0), call.write<T>().begin(), [&](uint8_t byte) { return table[byte]; });
  return {};
}

// `function` goes from steps of the input's scale to steps of the output's.
template <class Op, class Function>
Status map_int16(const Op& op, const Call& call, Function function) {
  const Affine input(call[0]);
  const QuantizedOutput<int16_t> output = output_of<int16_t>(op, call);
  std::ranges::transform(call.read<int16_t>(0), call.write<int16_t>().begin(),
                         [&](int16_t x) { return output.from_steps(function(x - input.zero)); });
  return {};
}

template <class Op>
Status on_int16(const Op& op, const Call& call) {
  const UnaryScales scales{call[0].quantization.scale(), call.output().quantization.scale()};
  constexpr bool overload_needs_bytes = OneOf<Op, HardSwish, Rsqrt>;
  return map_int16(op, call, [&](int32_t x) {
    return overload_needs_bytes ? apply_quantized<Op>(op, x, scales) : apply_quantized(op, x, scales);
  });
}

// Where LOG and RSQRT have no finite value, their curves stay at an end of the output's range. RSQRT of a negative
// number is 0, as for bytes.
template <class Op>
Status on_curve(const Op& op, const Call& call) {
  const Affine input(call[0]);
  const Affine output(call.output());
  const float bottom = output.real(INT16_MIN);
  const float top = output.real(INT16_MAX);
  const Curve curve(input.real(INT16_MIN), input.real(INT16_MAX), top - bottom, [&](float x) {
    if (x <= 0 && std::is_same_v<Op, Log>) return bottom;
    if (x <= 0 && std::is_same_v<Op, Rsqrt>) return top;
    return apply(op, x);
  });
  std::ranges::transform(call.read<int16_t>(0), call.write<int16_t>().begin(), [&](int16_t x) {
    return std::is_same_v<Op, Rsqrt> && x < input.zero ? int16_t{0} : curve(x);
  });
  return {};
}

// A scale next to 2^-12 counts as that, and for TANH one next to 2^-11 too.
template <class Op>
Status on_sigmoid(const Op& op, const Call& call) {
  constexpr bool is_tanh = std::is_same_v<Op, Tanh>;
  const float scale = call[0].quantization.scale();
  const int exponent = exponent_of(scale).value_or(0);
  const Sigmoid sigmoid(exponent == -12 || (is_tanh && exponent == -11) ? std::ldexp(1.0f, exponent) : scale);
  return map_int16(op, call, [&](int32_t x) { return is_tanh ? sigmoid.tanh(x) : sigmoid.logistic(x); });
}

bool gives_symmetric_int16(const Operands& in) {
  const Quantization& output = in.output().quantization;
  return takes_quantized<int16_t>(in) && !output.empty() && output.zero_point() == 0;
}

bool gives_int16_fractions(const Operands& in) {
  return gives_symmetric_int16(in) && exponent_of(in.output().quantization.scale()) == -15;
}

template <class Op>
Entry unary_entry() {
  Variants<Op> variants{
      {takes_plain<float>, on_each_plain<Op, float>},
      {takes_quantized<int8_t>, on_bytes<Op, int8_t>},
      {takes_quantized<uint8_t>, on_bytes<Op, uint8_t>},
  };
  if constexpr (OneOf<Op, Abs, Neg, Sign>) {
    variants.push_back({takes_plain<double>, on_each_plain<Op, double>});
    variants.push_back({takes_plain<int64_t>, on_each_plain<Op, int64_t>});
  }
  if constexpr (OneOf<Op, Exp, Gelu, Log, Rsqrt>) variants.push_back({gives_symmetric_int16, on_curve<Op>});
  if constexpr (OneOf<Op, Logistic, Tanh>) variants.push_back({gives_int16_fractions, on_sigmoid<Op>});
  variants.push_back({takes_quantized<int16_t>, on_int16<Op>});
  return entry(variants);
}

template <class Op>
Entry complex_entry() {
  return entry<Op>({{takes_plain<Complex128>, on_each_plain<Op, Complex128>}});
}

// As in TensorFlow, an integer is rounded to float before it meets the boundaries.
template <class T>
Status bucketize(const Bucketize& op, const Call& call) {
  return map_elements<T>(
      call, [&](T x) -> int64_t { return std::ranges::upper_bound(op.boundaries, x) - op.boundaries.begin(); });
}

template <class... Ops>
Entries unary_entries() {
  return {
      unary_entry<Ops>()...,
      complex_entry<ComplexAbs>(),
      complex_entry<Imag>(),
      complex_entry<Real>(),
      entry<Bucketize>({
          {takes_plain<float>, bucketize<float>},
          {takes_plain<int64_t>, bucketize<float>},
          {takes_plain<double>, bucketize<double>},
      }),
  };
}

}  // namespace

Entries unary_kernels() {
  return unary_entries<Abs, Ceil, Cos, Elu, Exp, Floor, Gelu, HardSwish, LeakyRelu, Log, Logistic, Neg, Relu, Relu0To1,
                       Relu6, ReluN1To1, Round, Rsqrt, Sign, Sin, Sqrt, Square, Tanh>();
}

}  // namespace deputy::reference
