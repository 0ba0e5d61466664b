#include "deputy/ops/binary.h"

#include <bit>
#include <concepts>

#include "deputy/reference/curves.h"
#include "deputy/reference/pairs.h"
#include "deputy/reference/quantization.h"

namespace deputy::reference {
namespace {

using namespace ops;

// The functions on plain numbers. Integers wrap.

template <class T>
T quotient(T a, T b) {
  return std::is_integral_v<T> && b == -1 ? -a : a / b;  // the lowest integer over -1 would trap
}

template <class T>
T remainder_of(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return a - quotient(a, b) * b;
  } else {
    return std::fmod(a, b);
  }
}

// Whether a / b, rounded toward zero, lies above the true quotient.
template <class T>
bool truncates_upward(T a, T b) {
  const T rest = remainder_of(a, b);
  return rest != 0 && (rest < 0) != (b < 0);
}

auto apply(Add, auto a, auto b) { return a + b; }
auto apply(Sub, auto a, auto b) { return a - b; }
auto apply(Mul, auto a, auto b) { return a * b; }
auto apply(Div, auto a, auto b) { return quotient(a, b); }
auto apply(Atan2, std::floating_point auto y, auto x) { return std::atan2(y, x); }
auto apply(FloorDiv, std::integral auto a, auto b) { return quotient(a, b) - (truncates_upward(a, b) ? 1 : 0); }
auto apply(FloorDiv, std::floating_point auto a, auto b) { return static_cast<decltype(a)>(std::floor(double{a} / b)); }
auto apply(FloorMod, auto a, auto b) { return remainder_of(a, b) + (truncates_upward(a, b) ? b : 0); }
auto apply(Maximum, auto a, auto b) { return a > b ? a : b; }
auto apply(Minimum, auto a, auto b) { return a < b ? a : b; }
auto apply(Pow, std::floating_point auto a, auto b) { return std::pow(a, b); }
auto apply(Prelu, auto a, auto slope) { return a >= 0 ? a : a * slope; }
auto apply(SquaredDifference, auto a, auto b) { return (a - b) * (a - b); }
auto apply(StablehloAdd, auto a, auto b) { return a + b; }
auto apply(StablehloMultiply, auto a, auto b) { return a * b; }
auto apply(StablehloMaximum, auto a, auto b) { return a > b || std::isnan(a) ? a : b; }
auto apply(StablehloMinimum, auto a, auto b) { return a < b || std::isnan(a) ? a : b; }

template <std::integral T>
T apply(Pow, T base, T exponent) {
  T power = 1;
  for (; exponent > 0; exponent /= 2, base *= base) {
    if (exponent % 2 == 1) power *= base;
  }
  return power;
}

// The functions on quantized numbers: from steps of the inputs' scales to steps of the output's.

struct Scales {
  float a;
  float b;
  float output;
  int spare_bits;  // by which a sum can widen its terms
};

// Brings both inputs to one scale, which has `extra_bits` more than twice the coarser of theirs.
class CommonScale {
 public:
  CommonScale(Scales scales, int extra_bits)
      : gain_(1 << extra_bits),
        coarse_(2 * std::max(scales.a, scales.b)),
        a_(Multiplier::of(scales.a / coarse_)),
        b_(Multiplier::of(scales.b / coarse_)) {}

  double scale() const { return coarse_ / gain_; }
  int32_t sum(int32_t a, int32_t b) const { return a_(a * gain_) + b_(b * gain_); }
  int32_t difference(int32_t a, int32_t b) const { return a_(a * gain_) - b_(b * gain_); }

 private:
  int32_t gain_;
  double coarse_;
  Multiplier a_;
  Multiplier b_;
};

auto quantized(Add, Scales scales) {
  const CommonScale common(scales, scales.spare_bits);
  const Multiplier rescale = Multiplier::of(common.scale() / scales.output);
  return [=](int32_t a, int32_t b) { return rescale(common.sum(a, b)); };
}

auto quantized(Sub, Scales scales) {
  const CommonScale common(scales, scales.spare_bits);
  const Multiplier rescale = Multiplier::of(common.scale() / scales.output);
  return [=](int32_t a, int32_t b) { return rescale(common.difference(a, b)); };
}

auto quantized(SquaredDifference, Scales scales) {
  const CommonScale common(scales, 7);
  const Multiplier rescale = Multiplier::of(common.scale() * common.scale() / scales.output);
  return [=](int32_t a, int32_t b) { return rescale(common.difference(a, b) * common.difference(a, b)); };
}

auto quantized(Mul, Scales scales) {
  const Multiplier rescale = Multiplier::of(scales.a * scales.b / scales.output);
  return [=](int32_t a, int32_t b) { return rescale(int64_t{a} * b); };
}

auto quantized(Prelu, Scales scales) {
  const Multiplier above = Multiplier::of(scales.a / scales.output);
  const Multiplier below = Multiplier::of(scales.a * scales.b / scales.output);
  return [=](int32_t a, int32_t slope) { return a >= 0 ? above(a) : below(int64_t{a} * slope); };
}

// The dividend is widened to fill 32 bits before it meets the divisor's reciprocal.
auto quantized(Div, Scales scales) {
  const Multiplier rescale = Multiplier::of(scales.a / (scales.b * scales.output));
  return [=](int32_t a, int32_t b) {
    if (b < 0) a = -a;
    const Multiplier inverse = reciprocal(std::abs(b));
    const int free_bits = std::countl_zero(static_cast<uint32_t>(a < 0 ? ~a : a)) - 1;
    const int32_t ratio = fixed_product(a << free_bits, inverse.mantissa);
    return times_power_of_two(fixed_product(ratio, rescale.mantissa), rescale.exponent + inverse.exponent - free_bits);
  };
}

// The kernels.

// Integers have no infinity and no fractions to answer with.
template <class Op>
Status check_second_input(const Call& call, int32_t zero) {
  const Reader<int64_t> second(call, 1);
  const int64_t count = call[1].shape.elements();
  if constexpr (OneOf<Op, Div, FloorDiv, FloorMod>) {
    for (int64_t i = 0; i < count; ++i) DEPUTY_REQUIRE(second[i] != zero, "division by zero");
  } else if constexpr (OneOf<Op, Pow>) {
    for (int64_t i = 0; i < count; ++i) DEPUTY_REQUIRE(second[i] >= 0, "integer exponent {} is negative", second[i]);
  }
  return {};
}

// Clamps the results as they were stored, which is after an integer has wrapped.
template <class T>
void activate_output(const Call& call, Activation activation) {
  if (activation == Activation::none) return;
  const Reader<T> results(call.output().type, call.write<std::byte>().data());
  const Writer<T> output(call);
  const int64_t count = call.output().shape.elements();
  for (int64_t i = 0; i < count; ++i) output.set(i, activate(results[i], activation));
}

template <class Op, class T>
Status on_plain(const Op& op, const Call& call) {
  if constexpr (std::is_integral_v<T>) DEPUTY_TRY(check_second_input<Op>(call, 0));
  DEPUTY_TRY(map_pairs<T>(call, [&](T a, T b) { return apply(op, a, b); }));
  if constexpr (requires { op.activation; } && std::is_arithmetic_v<T>) activate_output<T>(call, op.activation);
  return {};
}

template <class T>
Status add_all(const AddN&, const Call& call) {
  const Reader<T> sums(call.output().type, call.write<std::byte>().data());
  const Writer<T> output(call);
  const int64_t count = call.output().shape.elements();
  for (int input = 0; input < call.size(); ++input) {
    const Reader<T> terms(call, input);
    for (int64_t i = 0; i < count; ++i) output.set(i, input == 0 ? terms[i] : sums[i] + terms[i]);
  }
  if constexpr (std::is_floating_point_v<T>) {  // a partial sum may have overflowed where the whole does not
    for (int64_t i = 0; i < count; ++i) {
      if (std::isfinite(sums[i])) continue;
      double sum = 0;
      for (int input = 0; input < call.size(); ++input) sum += Reader<T>(call, input)[i];
      output.set(i, static_cast<T>(sum));
    }
  }
  return {};
}

// `function` goes from steps of the inputs' scales to steps of the output's.
template <class In, class Out, class Second = In, class Op, class Function>
Status map_quantized(const Op& op, const Call& call, Function function) {
  const Affine first(call[0]);
  const Affine second(call[1]);
  DEPUTY_TRY(check_second_input<Op>(call, second.zero));
  Activation activation = Activation::none;
  if constexpr (requires { op.activation; }) activation = op.activation;
  const QuantizedOutput<Out> output(call.output(), activation);
  const std::span<const In> a = call.read<In>(0);
  const std::span<const Second> b = call.read<Second>(1);
  const std::span<Out> result = call.write<Out>();
  return for_each_pair(call, [&](int i, int64_t in_a, int64_t in_b) {
    result[i] = output.from_steps(function(a[in_a] - first.zero, b[in_b] - second.zero));
  });
}

template <class Op, class In, class Out = In, class Second = In>
Status on_quantized(const Op& op, const Call& call) {
  const Scales scales{Affine(call[0]).scale, Affine(call[1]).scale, Affine(call.output()).scale,
                      sizeof(In) == 1 ? 20 : 15};
  return map_quantized<In, Out, Second>(op, call, quantized(op, scales));
}

// If all scales are powers of two and the coarser input's is the output's, the finer input is rounded before the sum.
template <class Op>
Status add_int16(const Op& op, const Call& call) {
  const std::optional<int> a = exponent_of(Affine(call[0]).scale);
  const std::optional<int> b = exponent_of(Affine(call[1]).scale);
  const std::optional<int> output = exponent_of(Affine(call.output()).scale);
  if (!op.pot_scale_int16 || !a || !b || !output || std::max(*a, *b) != *output)
    return on_quantized<Op, int16_t>(op, call);
  return map_quantized<int16_t, int16_t>(op, call, [&](int32_t x, int32_t y) {
    return apply(op, times_power_of_two(x, *a - *output), times_power_of_two(y, *b - *output));
  });
}

// With all values between -1 and 1, as in an LSTM cell, the product is first rounded to 16 bits.
template <class Out>
Status multiply_to_bytes(const Mul& op, const Call& call) {
  const bool fractions = exponent_of(Affine(call[0]).scale) == -15 && exponent_of(Affine(call[1]).scale) == -15 &&
                         exponent_of(Affine(call.output()).scale) == -7;
  if (!fractions) return on_quantized<Mul, int16_t, Out>(op, call);
  return map_quantized<int16_t, Out>(op, call, [](int32_t a, int32_t b) {
    return times_power_of_two(fixed_product(saturate<int16_t>(a), saturate<int16_t>(b)), -8);
  });
}

template <class Op>
Entry arithmetic_entry() {
  Variants<Op> variants{{takes_plain<float>, on_plain<Op, float>}, {takes_plain<double>, on_plain<Op, double>}};
  if constexpr (!OneOf<Op, Atan2>) variants.push_back({takes_plain<int64_t>, on_plain<Op, int64_t>});
  if constexpr (OneOf<Op, Add, Sub, Mul>) variants.push_back({takes_plain<Complex128>, on_plain<Op, Complex128>});
  if constexpr (requires { quantized(Op{}, Scales{}); }) {
    variants.push_back({takes_quantized<int8_t>, on_quantized<Op, int8_t>});
    variants.push_back({takes_quantized<uint8_t>, on_quantized<Op, uint8_t>});
  }
  if constexpr (OneOf<Op, Add, Sub>) variants.push_back({takes_quantized<int16_t>, add_int16<Op>});
  if constexpr (OneOf<Op, Prelu>) {
    variants.push_back(
        {[](const Operands& in) { return takes_quantized<int16_t>(in) && in[1].type == ElementType::int8; },
         on_quantized<Op, int16_t, int16_t, int8_t>});
  }
  if constexpr (OneOf<Op, Mul, Div, Prelu>) variants.push_back({takes_quantized<int16_t>, on_quantized<Op, int16_t>});
  if constexpr (OneOf<Op, Mul>) {
    variants.push_back({takes_quantized<int16_t, int8_t>, multiply_to_bytes<int8_t>});
    variants.push_back({takes_quantized<int16_t, uint8_t>, multiply_to_bytes<uint8_t>});
  }
  return entry(variants);
}

template <class Op>
Entry stored_entry() {
  Variants<Op> variants{
      {takes_stored<float>, on_plain<Op, float>},
      {takes_stored<double>, on_plain<Op, double>},
      {takes_stored<int64_t>, on_plain<Op, int64_t>},
  };
  if constexpr (!OneOf<Op, FloorDiv, FloorMod>) variants.push_back({takes_stored<uint64_t>, on_plain<Op, uint64_t>});
  return entry(variants);
}

}  // namespace

Entries binary_kernels() {
  return {
      arithmetic_entry<Add>(),
      arithmetic_entry<Sub>(),
      arithmetic_entry<Mul>(),
      arithmetic_entry<Div>(),
      arithmetic_entry<Atan2>(),
      arithmetic_entry<Pow>(),
      arithmetic_entry<Prelu>(),
      arithmetic_entry<SquaredDifference>(),
      stored_entry<FloorDiv>(),
      stored_entry<FloorMod>(),
      stored_entry<Maximum>(),
      stored_entry<Minimum>(),
      stored_entry<StablehloAdd>(),
      stored_entry<StablehloMultiply>(),
      stored_entry<StablehloMaximum>(),
      stored_entry<StablehloMinimum>(),
      entry<AddN>({{takes_plain<float>, add_all<float>}, {takes_plain<int64_t>, add_all<int64_t>}}),
  };
}

}  // namespace deputy::reference
