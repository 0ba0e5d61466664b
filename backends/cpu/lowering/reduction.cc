// Operators that combine the elements along whole axes: reductions and normalizations.
#include "deputy/ops/reduction.h"

#include <numeric>

#include "deputy/cpu/lowering/lowering.h"
#include "deputy/cpu/steps/exact_softmax.h"
#include "deputy/cpu/steps/image.h"
#include "deputy/cpu/steps/map.h"
#include "deputy/cpu/steps/rows.h"
#include "deputy/ops/normalization.h"

namespace deputy::cpu {
namespace {

// A tensor as [outer, reduced, inner].
struct Extents {
  int outer = 1;
  int reduced = 1;
  int inner = 1;
};

// The last run of adjacent axes among these. They become 1 in `shape`.
Extents take_last_run(Shape& shape, const ops::AxisSet& axes) {
  Extents run;
  int axis = shape.rank() - 1;
  for (; axis >= 0 && (!axes[axis] || shape[axis] == 1); --axis) run.inner *= shape[axis];
  for (; axis >= 0 && (axes[axis] || shape[axis] == 1); --axis) run.reduced *= std::exchange(shape[axis], 1);
  run.outer = static_cast<int>(shape.elements(0, axis + 1));
  return run;
}

// `spec` lacks only its geometry.
Value* add_reduction(Lowering& to, Pool::Spec spec, Extents extents, Value* in) {
  const auto [outer, reduced, inner] = extents;
  Value* out = to.temporary(size_t{1} * outer * inner * size_of(spec.out.format));
  if (spec.pooling == Pooling::sum && spec.in.format == Format::f32 && inner == 1)
    return to.add<RowSum>(in, out, reduced, spec.averages).output;
  // A short row is less work than a call, so the kernel gets many. 240 has divisors in common with most sizes.
  const int windows = inner == 1 && reduced < 512 ? std::gcd(outer, 240) : 1;
  spec.batch = outer / windows;
  spec.window = {{.input = 1, .output = 1},
                 {.input = windows * reduced, .taps = reduced, .stride = reduced, .output = windows}};
  spec.channels = inner;
  return to.add<Pool>(spec, in, out).output;
}

template <class Op>
Status lower_reduction(Lowering& to, const Op& op, const NodeView& node) {
  constexpr bool kAverages = std::is_same_v<Op, ops::Mean>;
  constexpr bool kSums = kAverages || std::is_same_v<Op, ops::Sum>;
  constexpr Pooling kPooling = kSums ? Pooling::sum : std::is_same_v<Op, ops::ReduceMax> ? Pooling::max : Pooling::min;
  const auto encoding = kSums ? encoding_of : stored_encoding_of;
  const Encoding in = DEPUTY_TRY(encoding(node[0]));
  const Encoding out = DEPUTY_TRY(encoding(node.output()));
  const double factor = double{in.scale} / out.scale;
  const bool is_exact = kSums && to.options().exact && is_byte(in.format) && factor < 0x1p18;
  if (kSums && !is_exact) DEPUTY_TRY(to.allow_rounding(out));

  const ops::AxisSet axes = DEPUTY_TRY(op.axes(node));
  const bool rounds = kSums && in.format != Format::f32;
  Shape left = node[0].shape;
  Value* value = to.input(node, 0);
  do {
    const Extents run = take_last_run(left, axes);
    DEPUTY_REQUIRE(!rounds || left.elements() == node.output().shape.elements(), "its axes are not adjacent");
    DEPUTY_REQUIRE(!rounds || run.reduced <= Pool::most_summed(in.format), "it sums too many elements");
    Pool::Spec spec{.pooling = kPooling, .averages = kAverages, .in = in, .out = out, .clamp = out.clamp()};
    if (is_exact) spec.exact = FixedFactor::of(factor).divided_by(kAverages ? run.reduced : 1);
    value = add_reduction(to, spec, run, value);
  } while (left.elements() > node.output().shape.elements());
  to.alias_output(node, value);
  return {};
}

// All are true if the smallest is, and any is if the largest is.
template <class Op>
Status lower_logical_reduction(Lowering& to, const Op& op, const NodeView& node) {
  DEPUTY_REQUIRE(node[0].type == ElementType::boolean, "no kernel for {}", node[0].type);
  constexpr Pooling kPooling = std::is_same_v<Op, ops::ReduceAny> ? Pooling::max : Pooling::min;
  const Pool::Spec spec{.pooling = kPooling, .in = {Format::uint8}, .out = {Format::uint8}, .clamp = {0, 1}};
  const ops::AxisSet axes = DEPUTY_TRY(op.axes(node));
  Shape left = node[0].shape;
  Value* value = to.input(node, 0);
  do {
    value = add_reduction(to, spec, take_last_run(left, axes), value);
  } while (left.elements() > node.output().shape.elements());
  to.alias_output(node, value);
  return {};
}

template <class Op>
Status lower_arg_extreme(Lowering& to, const Op& op, const NodeView& node) {
  const Encoding stored = DEPUTY_TRY(stored_encoding_of(node[0]));
  const int axis = DEPUTY_TRY(op.resolved_axis(node));
  DEPUTY_REQUIRE(dense_stride(node[0].shape, axis) == 1, "its axis is not the last");
  Value* values = to.input(node, 0);
  if (stored.format != Format::f32) values = to.convert(values, stored, {});
  to.add<ExtremeIndex>(values, to.output(node), node[0].shape[axis], std::is_same_v<Op, ops::ArgMax> ? 1.f : -1.f,
                       node.output().type == ElementType::int64);
  return {};
}

// The steps of an operator that works on each row of floats and on one number for it.
class RowArithmetic {
 public:
  RowArithmetic(Lowering& to, const Shape& shape)
      : to_(to), columns_(shape.back()), rows_(static_cast<int>(shape.elements() / columns_)) {}

  Value* reduce(Pooling pooling, Value* rows) const {
    return add_reduction(to_, {.pooling = pooling, .clamp = Encoding().clamp()}, {rows_, columns_}, rows);
  }
  Value* apply(Function function, Value* values) const {
    return to_.add<Map>(Formula(function), values, to_.temporary(values->size)).output;
  }
  Value* combine(Function function, Value* rows, Value* numbers) const {
    Value* result = to_.temporary(rows->size);
    to_.add<Map>(Formula(function), rows, Shape{rows_, columns_}, numbers, Shape{rows_, 1}, result);
    return result;
  }

 private:
  Lowering& to_;
  int columns_;
  int rows_;
};

Status lower_l2_normalization(Lowering& to, const ops::L2Normalization&, const NodeView& node) {
  DEPUTY_REQUIRE(node[0].type == ElementType::float32, "no kernel for {}", node[0].type);
  to.add<UnitLength>(to.input(node, 0), to.output(node), node[0].shape.back(), ops::L2Normalization::kShortestLength);
  return {};
}

Status lower_log_softmax(Lowering& to, const ops::LogSoftmax&, const NodeView& node) {
  DEPUTY_REQUIRE(node[0].type == ElementType::float32, "no kernel for {}", node[0].type);
  const RowArithmetic rows(to, node[0].shape);
  Value* x = to.input(node, 0);
  Value* exponents = rows.combine(Function::sub, x, rows.reduce(Pooling::max, x));
  Value* sums = rows.reduce(Pooling::sum, rows.apply(Function::exp, exponents));
  to.alias_output(node, rows.combine(Function::sub, exponents, rows.apply(Function::log, sums)));
  return {};
}

Status lower_softmax(Lowering& to, const ops::Softmax& op, const NodeView& node) {
  DEPUTY_REQUIRE(op.beta > 0, "beta is not positive");
  const Encoding in = DEPUTY_TRY(encoding_of(node[0]));
  const Encoding out = DEPUTY_TRY(encoding_of(node.output()));
  const int columns = node[0].shape.back();
  const double scale = double{op.beta} * in.scale;
  if (to.options().exact && is_byte(out.format) && ExactSoftmax::can_take(scale)) {
    to.add<ExactSoftmax>(to.input(node, 0), to.output(node), in.format, columns, scale);
    return {};
  }
  DEPUTY_TRY(to.allow_rounding(out));
  // TFLite interpolates in tables for int16, and so is many steps from the true result.
  DEPUTY_REQUIRE(out.format != Format::int16, "no kernel for an int16 output");
  if (in.format == Format::f32) {
    to.add<Softmax>(to.input(node, 0), to.output(node), columns, op.beta);
    return {};
  }
  Value* logits = to.convert(to.input(node, 0), in, {});
  Value* probabilities = to.temporary(logits->size);
  to.add<Softmax>(logits, probabilities, columns, op.beta);
  to.convert(probabilities, {}, {out.format, 1.f / 256, out.format == Format::int8 ? -128 : 0}, to.output(node));
  return {};
}

}  // namespace

void add_reduction_rules(Rules& rules) {
  rules.add<ops::Mean>(lower_reduction<ops::Mean>);
  rules.add<ops::Sum>(lower_reduction<ops::Sum>);
  rules.add<ops::ReduceMax>(lower_reduction<ops::ReduceMax>);
  rules.add<ops::ReduceMin>(lower_reduction<ops::ReduceMin>);
  rules.add<ops::ReduceAll>(lower_logical_reduction<ops::ReduceAll>);
  rules.add<ops::ReduceAny>(lower_logical_reduction<ops::ReduceAny>);
  rules.add<ops::ArgMax>(lower_arg_extreme<ops::ArgMax>);
  rules.add<ops::ArgMin>(lower_arg_extreme<ops::ArgMin>);
  rules.add<ops::L2Normalization>(lower_l2_normalization);
  rules.add<ops::LogSoftmax>(lower_log_softmax);
  rules.add<ops::Softmax>(lower_softmax);
}

}  // namespace deputy::cpu
