// Functions of one or two elements, and conversions.
#include "deputy/cpu/lowering/exact.h"
#include "deputy/cpu/lowering/lowering.h"
#include "deputy/cpu/steps/map.h"
#include "deputy/cpu/steps/rows.h"
#include "deputy/ops/binary.h"
#include "deputy/ops/conversion.h"
#include "deputy/ops/unary.h"

namespace deputy::cpu {
namespace {

using enum Function;

constexpr Encoding kPlainInt32{Format::int32};
constexpr Encoding kBoolean{Format::uint8};  // any byte but 0 is true

bool is_plain_int32(const Tensor& tensor) { return tensor.type == ElementType::int32 && tensor.quantization.empty(); }

Status add_pairwise(Lowering& to, const NodeView& node, const Formula& formula, int first = 0) {
  DEPUTY_REQUIRE(formula.kernel(to.kernels()) != nullptr, "no kernel for {}", node[0].type);
  const int second = 1 - first;
  to.add<Map>(formula, to.input(node, first), node[first].shape, to.input(node, second), node[second].shape,
              to.output(node));
  return {};
}

// A byte has only 256 values, so the float kernel runs on all of them now.
Formula tabulated(const Kernels& kernels, const Formula& real, Encoding in, Encoding out) {
  std::array<float, 256> values;
  const auto apply = [&](const Formula& formula, const void* from, void* to) {
    formula.kernel(kernels)({{{from, 0, true}}, to, 0, 1, 256, &formula.params});
  };
  ByteTable table = ByteTable::identity();
  apply(Formula(identity, in, in, {}), table.bytes.data(), values.data());
  apply(real, values.data(), values.data());
  apply(Formula(identity, {}, {}, out), values.data(), table.bytes.data());
  return table.as_lookup(in.format, out.format);
}

Status lower_unary(Lowering& to, const NodeView& node, Function function, ops::Bounds bounds = {}, float alpha = 0) {
  const Encoding in = DEPUTY_TRY(encoding_of(node[0]));
  const Encoding out = DEPUTY_TRY(encoding_of(node.output()));
  if (const auto exact = to.options().exact ? exact_unary(to.kernels(), node.node().code, in, out) : std::nullopt) {
    to.add<Map>(*exact, to.input(node, 0), to.output(node));
    return {};
  }
  DEPUTY_TRY(to.allow_rounding(out));
  Formula formula(function, in, in, out, bounds);
  formula.params.alpha = alpha;
  if (function != identity && is_byte(in.format) && is_byte(out.format)) {
    Formula real(function);
    real.params.alpha = alpha;
    formula = tabulated(to.kernels(), real, in, out);
  }
  DEPUTY_REQUIRE(formula.kernel(to.kernels()) != nullptr, "no kernel for {}", node[0].type);
  to.add<Map>(formula, to.input(node, 0), to.output(node));
  return {};
}

Status lower_binary(Lowering& to, const NodeView& node, Function function, ops::Activation activation) {
  const ops::Bounds bounds = ops::bounds_of(activation);
  if (is_plain_int32(node[0]) && is_plain_int32(node[1]) && is_plain_int32(node.output()))
    return add_pairwise(to, node, Formula(function, kPlainInt32, kPlainInt32, kPlainInt32, bounds));
  const bool selects = function == maximum || function == minimum;
  const auto encoding = selects ? stored_encoding_of : encoding_of;
  const Encoding out = DEPUTY_TRY(encoding(node.output()));
  const Encoding left = DEPUTY_TRY(encoding(node[0]));
  const Encoding right = DEPUTY_TRY(encoding(node[1]));
  const auto exact = to.options().exact ? exact_binary(function, left, right, out, bounds) : std::nullopt;
  if (!selects && !exact) DEPUTY_TRY(to.allow_rounding(out));
  // Floats have eight bits more than int16, which a difference must not use up.
  const bool may_cancel = left.format == Format::int16 && (function == add || function == sub);
  DEPUTY_REQUIRE(!may_cancel || std::max(left.scale, right.scale) <= 16 * out.scale, "its output's scale is too fine");
  return add_pairwise(to, node, exact.value_or(Formula(function, left, right, out, bounds)));
}

// `first` is the input that goes on the left of the function.
auto comparison(Function function, int first = 0) {
  return [=](Lowering& to, const auto&, const NodeView& node) -> Status {
    const bool has_integers = is_plain_int32(node[0]) && is_plain_int32(node[1]);
    DEPUTY_REQUIRE(has_integers || node[0].type == ElementType::float32, "no kernel for {}", node[0].type);
    const Encoding in = has_integers ? kPlainInt32 : Encoding();
    return add_pairwise(to, node, Formula(function, in, in, kBoolean), first);
  };
}

// Of two truths, `and` is the smaller and `or` the larger.
auto logical(Function function) {
  return [=](Lowering& to, const auto&, const NodeView& node) -> Status {
    DEPUTY_REQUIRE(node[0].type == ElementType::boolean, "no kernel for {}", node[0].type);
    return add_pairwise(to, node, Formula(function, kBoolean, kBoolean, kBoolean, {0, 1}));
  };
}

Status lower_logical_not(Lowering& to, const ops::LogicalNot&, const NodeView& node) {
  DEPUTY_REQUIRE(node[0].type == ElementType::boolean && node.output().type == ElementType::boolean, "no kernel for {}",
                 node[0].type);
  const ByteTable negations{{1}};
  to.add<Map>(negations.as_lookup(kBoolean.format, kBoolean.format), to.input(node, 0), to.output(node));
  return {};
}

Status lower_complex_abs(Lowering& to, const ops::ComplexAbs&, const NodeView& node) {
  DEPUTY_REQUIRE(node[0].type == ElementType::complex64, "no kernel for {}", node[0].type);
  DEPUTY_REQUIRE(node[0].shape.elements() <= INT32_MAX / 2, "it has too many elements");
  to.add<Magnitudes>(to.input(node, 0), to.output(node), node[0].shape.rank() > 0 ? 2 * node[0].shape.back() : 2);
  return {};
}

Status lower_cast(Lowering& to, const ops::Cast&, const NodeView& node) {
  const bool is_boolean = node[0].type == ElementType::boolean;
  const Encoding in = is_boolean                ? kBoolean
                      : is_plain_int32(node[0]) ? kPlainInt32
                                                : DEPUTY_TRY(stored_encoding_of(node[0]));
  DEPUTY_REQUIRE(node.output().type == ElementType::float32, "it casts only to float32");
  to.add<Map>(Formula(identity, in, in, {}, is_boolean ? ops::Bounds{0, 1} : ops::Bounds{}), to.input(node, 0),
              to.output(node));
  return {};
}

Status lower_add_n(Lowering& to, const ops::AddN&, const NodeView& node) {
  DEPUTY_REQUIRE(node[0].type == ElementType::float32, "no kernel for {}", node[0].type);
  const Shape& shape = node[0].shape;
  Value* sum = to.input(node, 0);
  for (int i = 1; i < node.size(); ++i) {
    sum = to.add<Map>(Formula(add), sum, shape, to.input(node, i), shape, to.temporary(sum->size)).output;
  }
  to.alias_output(node, sum);
  return {};
}

// Small constant powers become products. A GELU that is written as plain nodes has a cube, for example.
Status lower_pow(Lowering& to, const ops::Pow&, const NodeView& node) {
  DEPUTY_REQUIRE(node[0].type == ElementType::float32, "no kernel for {}", node[0].type);
  const bool is_known = node.has_value(1) && node[1].shape.elements() == 1;
  const float exponent = is_known ? DEPUTY_TRY(node.values<float>(1))[0] : 0;
  DEPUTY_REQUIRE(exponent == 2 || exponent == 3 || exponent == 4, "its exponent is not the constant 2, 3 or 4");
  const Shape& shape = node[0].shape;
  Value* base = to.input(node, 0);
  Value* power = to.add<Map>(Formula(square), base, to.temporary(base->size)).output;
  if (exponent > 2) {
    power =
        to.add<Map>(Formula(mul), power, shape, exponent == 3 ? base : power, shape, to.temporary(base->size)).output;
  }
  to.alias_output(node, power);
  return {};
}

auto unary(Function function, ops::Bounds bounds = {}) {
  return [=](Lowering& to, const auto&, const NodeView& node) { return lower_unary(to, node, function, bounds); };
}

// For functions whose quantized form is more than the float one between two conversions, if there is one at all.
auto float_unary(Function function) {
  return [=](Lowering& to, const auto&, const NodeView& node) -> Status {
    DEPUTY_REQUIRE(node[0].type == ElementType::float32, "no kernel for {}", node[0].type);
    return lower_unary(to, node, function);
  };
}

auto binary(Function function) {
  return [=](Lowering& to, const auto& op, const NodeView& node) {
    if constexpr (requires { op.activation; }) return lower_binary(to, node, function, op.activation);
    return lower_binary(to, node, function, ops::Activation::none);
  };
}

}  // namespace

void add_elementwise_rules(Rules& rules) {
  rules.add<ops::Quantize, ops::Dequantize>(unary(identity));
  rules.add<ops::Cast>(lower_cast);

  rules.add<ops::Relu>(unary(identity, {.min = 0}));
  rules.add<ops::Relu6>(unary(identity, {0, 6}));
  rules.add<ops::Relu0To1>(unary(identity, {0, 1}));
  rules.add<ops::ReluN1To1>(unary(identity, {-1, 1}));
  rules.add<ops::Abs>(unary(Function::abs));
  rules.add<ops::Elu>(unary(elu));
  rules.add<ops::Exp>(unary(Function::exp));
  rules.add<ops::HardSwish>(unary(hard_swish));
  rules.add<ops::Logistic>(unary(logistic));
  rules.add<ops::Tanh>(unary(Function::tanh));
  rules.add<ops::Gelu>([](Lowering& to, const ops::Gelu& op, const NodeView& node) {
    return lower_unary(to, node, op.approximate ? gelu_tanh : gelu);
  });
  rules.add<ops::LeakyRelu>([](Lowering& to, const ops::LeakyRelu& op, const NodeView& node) {
    return lower_unary(to, node, leaky_relu, {}, op.alpha);
  });
  rules.add<ops::Ceil>(float_unary(Function::ceil));
  rules.add<ops::Cos>(float_unary(Function::cos));
  rules.add<ops::Floor>(float_unary(Function::floor));
  rules.add<ops::Log>(float_unary(Function::log));
  rules.add<ops::Neg>(float_unary(neg));
  rules.add<ops::Round>(float_unary(Function::round));
  rules.add<ops::Rsqrt>(float_unary(rsqrt));
  rules.add<ops::Sin>(float_unary(Function::sin));
  rules.add<ops::Sqrt>(float_unary(Function::sqrt));
  rules.add<ops::Square>(float_unary(square));
  rules.add<ops::ComplexAbs>(lower_complex_abs);

  rules.add<ops::Add>(binary(add));
  rules.add<ops::AddN>(lower_add_n);
  rules.add<ops::Sub>(binary(sub));
  rules.add<ops::Mul>(binary(mul));
  rules.add<ops::Div>(binary(Function::div));
  rules.add<ops::Pow>(lower_pow);
  rules.add<ops::Maximum>(binary(maximum));
  rules.add<ops::Minimum>(binary(minimum));
  rules.add<ops::Prelu>(binary(prelu));
  rules.add<ops::SquaredDifference>(binary(squared_difference));

  rules.add<ops::Equal>(comparison(equal));
  rules.add<ops::NotEqual>(comparison(not_equal));
  rules.add<ops::Less>(comparison(less));
  rules.add<ops::LessEqual>(comparison(less_equal));
  rules.add<ops::Greater>(comparison(less, 1));
  rules.add<ops::GreaterEqual>(comparison(less_equal, 1));
  rules.add<ops::LogicalAnd>(logical(minimum));
  rules.add<ops::LogicalOr>(logical(maximum));
  rules.add<ops::LogicalNot>(lower_logical_not);
}

}  // namespace deputy::cpu
