// Functions of one or two elements, and conversions.
#include <bit>

#include "deputy/gpu/lowering/copies.h"
#include "deputy/gpu/lowering/post_ops.h"
#include "deputy/ops/binary.h"
#include "deputy/ops/conversion.h"
#include "deputy/ops/unary.h"

namespace deputy::gpu {
namespace {

constexpr Range kBooleans{0, 0, 1};  // any byte but 0 is true, and becomes 1

bool is_one_of(int function, std::initializer_list<int> functions) { return std::ranges::count(functions, function); }

// The arithmetic that the node's types call for. `second` is the input that the function's second argument is like.
Result<PostOp> post_op_for(const NodeView& node, int function, int second, ops::Bounds bounds) {
  if (node[0].type == ElementType::int32 && node.output().type == ElementType::int32) {
    DEPUTY_REQUIRE(is_one_of(function, {kAbs, kNeg, kSign, kAdd, kSub, kMul, kDiv}), "no kernel for int32");
    return op_on_integers(function, range_of({ElementType::int32}, bounds));
  }
  const Encoding x = DEPUTY_TRY(encoding_of(node[0]));
  const Encoding y = DEPUTY_TRY(encoding_of(node[second]));
  const Encoding result = DEPUTY_TRY(encoding_of(node.output()));
  if (is_float(x) || is_float(result)) return op_through_reals(function, x, y, result, bounds);
  if (is_one_of(function, {kIdentity, kAbs, kAdd, kSub, kMul}))
    return op_in_fixed_point(function, x, y, result, bounds);
  // For int16, TFLite interpolates in tables, many steps from the true result. A division by zero must be an error.
  DEPUTY_REQUIRE((x.type != ElementType::int16 || function == kPrelu) && function != kDiv && function != kPow,
                 "no kernel for {}", node[0].type);
  return op_through_reals(function, x, y, result, bounds);
}

auto unary(int function, ops::Bounds bounds = {}) {
  return [=](Lowering& to, const auto&, const NodeView& node) -> Status {
    add_map(to, to.input(node, 0), DEPUTY_TRY(post_op_for(node, function, 0, bounds)), to.output(node));
    return {};
  };
}

Status lower_leaky_relu(Lowering& to, const ops::LeakyRelu& op, const NodeView& node) {
  PostOp post_op = DEPUTY_TRY(post_op_for(node, kPrelu, 0, {}));
  post_op.stage.y = {.scale = op.alpha};
  post_op.stage.immediate = post_op.arithmetic == kReal ? std::bit_cast<int>(op.alpha) : 1;
  add_map(to, to.input(node, 0), post_op, to.output(node));
  return {};
}

Status add_binary(Lowering& to, const NodeView& node, const PostOp& post_op) {
  return add_map(to, {to.input(node, 0), node[0].shape}, {to.input(node, 1), node[1].shape}, post_op, to.output(node),
                 node.output().shape);
}

// A kernel cannot report a division by zero, and the lowest integer over -1 traps on some devices.
Status expect_safe_divisor(const NodeView& node) {
  DEPUTY_REQUIRE(node[0].type == ElementType::int32, "no kernel for {}", node[0].type);
  DEPUTY_REQUIRE(node.has_value(1), "an integer divisor must be a constant");
  for (const int32_t value : DEPUTY_TRY(node.values<int32_t>(1)))
    DEPUTY_REQUIRE(value != 0 && value != -1, "no kernel for a divisor of {}", value);
  return {};
}

auto arithmetic(int function) {
  return [=](Lowering& to, const auto& op, const NodeView& node) -> Status {
    ops::Bounds bounds;
    if constexpr (requires { op.activation; }) bounds = ops::bounds_of(op.activation);
    if (function == kDiv && node[0].type == ElementType::int32) DEPUTY_TRY(expect_safe_divisor(node));
    return add_binary(to, node, DEPUTY_TRY(post_op_for(node, function, 1, bounds)));
  };
}

// Not for floats: a device's division may be an ulp off, which the floor would make a whole number.
auto floored(int function) {
  return [=](Lowering& to, const auto&, const NodeView& node) -> Status {
    DEPUTY_TRY(expect_safe_divisor(node));
    return add_binary(to, node, op_on_integers(function, range_of({ElementType::int32})));
  };
}

Result<PostOp> op_on_stored(const NodeView& node, int function) {
  const Encoding in = DEPUTY_TRY(stored_encoding_of(node[0]));
  const Encoding out = DEPUTY_TRY(stored_encoding_of(node.output()));
  if (is_float(in)) return op_through_reals(function, in, in, out);
  return op_on_integers(function, node.output().type == ElementType::boolean ? kBooleans : range_of(out));
}

auto selection(int function) {
  return [=](Lowering& to, const auto&, const NodeView& node) -> Status {
    return add_binary(to, node, DEPUTY_TRY(op_on_stored(node, function)));
  };
}

auto comparison(int function, bool is_swapped = false) {
  return [=](Lowering& to, const auto&, const NodeView& node) -> Status {
    DEPUTY_REQUIRE(!ops::is_quantized(node[0]) && node[0].type != ElementType::boolean, "no kernel for {}",
                   node[0].type);
    PostOp post_op = DEPUTY_TRY(op_on_stored(node, function));
    post_op.is_swapped = is_swapped;
    return add_binary(to, node, post_op);
  };
}

Status lower_logical_not(Lowering& to, const ops::LogicalNot&, const NodeView& node) {
  add_map(to, to.input(node, 0), op_on_integers(kEqual, kBooleans), to.output(node));
  return {};
}

Status lower_cast(Lowering& to, const ops::Cast&, const NodeView& node) {
  Value* input = to.input(node, 0);
  if (node[0].type == ElementType::int64 && node.output().type == ElementType::int32)
    return add_copy(to, input, to.output(node), dense_copy(node[0].shape.elements()));
  const Encoding in = DEPUTY_TRY(stored_encoding_of(node[0]));
  const Encoding out = DEPUTY_TRY(stored_encoding_of(node.output()));
  const bool is_from_boolean = node[0].type == ElementType::boolean;
  PostOp post_op;
  if (node.output().type == ElementType::boolean) {
    post_op = DEPUTY_TRY(op_on_stored(node, kNotEqual));
  } else if (is_float(in) || is_float(out)) {
    post_op = op_through_reals(is_float(out) ? kIdentity : kTruncate, in, in, out,
                               is_from_boolean ? ops::Bounds{0, 1} : ops::Bounds{});
  } else {
    post_op = op_on_integers(is_from_boolean || out.type == ElementType::int32 ? kIdentity : kWrap,
                             is_from_boolean ? kBooleans : range_of(out));
  }
  add_map(to, input, post_op, to.output(node));
  return {};
}

Status lower_add_n(Lowering& to, const ops::AddN&, const NodeView& node) {
  PostOp post_op = DEPUTY_TRY(post_op_for(node, kAdd, 0, {}));
  const Shape& shape = node.output().shape;
  Value* sum = to.input(node, 0);
  for (int i = 1; i < node.size(); ++i) {
    Value* next = to.temporary_like(*sum, shape.elements());
    DEPUTY_TRY(add_map(to, {sum, shape}, {to.input(node, i), shape}, post_op, next, shape));
    sum = next;
  }
  to.alias_output(node, sum);
  return {};
}

}  // namespace

void add_elementwise_rules(Rules& rules) {
  rules.add<ops::Quantize, ops::Dequantize>(unary(kIdentity));
  rules.add<ops::Cast>(lower_cast);

  rules.add<ops::Relu>(unary(kIdentity, {.min = 0}));
  rules.add<ops::Relu6>(unary(kIdentity, {0, 6}));
  rules.add<ops::Relu0To1>(unary(kIdentity, {0, 1}));
  rules.add<ops::ReluN1To1>(unary(kIdentity, {-1, 1}));
  rules.add<ops::LeakyRelu>(lower_leaky_relu);
  rules.add<ops::Abs>(unary(kAbs));
  rules.add<ops::Ceil>(unary(kCeil));
  rules.add<ops::Cos>(unary(kCos));
  rules.add<ops::Elu>(unary(kElu));
  rules.add<ops::Exp>(unary(kExp));
  rules.add<ops::Floor>(unary(kFloor));
  rules.add<ops::Gelu>([](Lowering& to, const ops::Gelu& op, const NodeView& node) {
    return unary(op.approximate ? kGeluTanh : kGelu)(to, op, node);
  });
  rules.add<ops::HardSwish>(unary(kHardSwish));
  rules.add<ops::Log>(unary(kLog));
  rules.add<ops::Logistic>(unary(kLogistic));
  rules.add<ops::Neg>(unary(kNeg));
  rules.add<ops::Round>(unary(kRound));
  rules.add<ops::Rsqrt>(unary(kRsqrt));
  rules.add<ops::Sign>(unary(kSign));
  rules.add<ops::Sin>(unary(kSin));
  rules.add<ops::Sqrt>(unary(kSqrt));
  rules.add<ops::Square>(unary(kSquare));
  rules.add<ops::Tanh>(unary(kTanh));

  rules.add<ops::Add>(arithmetic(kAdd));
  rules.add<ops::AddN>(lower_add_n);
  rules.add<ops::Sub>(arithmetic(kSub));
  rules.add<ops::Mul>(arithmetic(kMul));
  rules.add<ops::Div>(arithmetic(kDiv));
  rules.add<ops::Pow>(arithmetic(kPow));
  rules.add<ops::Prelu>(arithmetic(kPrelu));
  rules.add<ops::SquaredDifference>(arithmetic(kSquaredDifference));
  rules.add<ops::FloorDiv>(floored(kFloorDiv));
  rules.add<ops::FloorMod>(floored(kFloorMod));

  rules.add<ops::Maximum, ops::LogicalOr>(selection(kMax));
  rules.add<ops::Minimum, ops::LogicalAnd>(selection(kMin));
  rules.add<ops::LogicalNot>(lower_logical_not);
  rules.add<ops::Equal>(comparison(kEqual));
  rules.add<ops::NotEqual>(comparison(kNotEqual));
  rules.add<ops::Less>(comparison(kLess));
  rules.add<ops::LessEqual>(comparison(kLessEqual));
  rules.add<ops::Greater>(comparison(kLess, true));
  rules.add<ops::GreaterEqual>(comparison(kLessEqual, true));
}

}  // namespace deputy::gpu
