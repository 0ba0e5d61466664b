// Operators that combine the elements along some axes.
#include "deputy/ops/reduction.h"

#include "deputy/gpu/lowering/copies.h"
#include "deputy/gpu/lowering/post_ops.h"
#include "deputy/gpu/lowering/reduce.h"
#include "deputy/ops/normalization.h"

namespace deputy::gpu {

Status add_reduce(Lowering& to, const Reduce& reduce, Value* input, Value* result) {
  const bool is_rescaled = reduce.mode == kSum && !is_float(reduce.in) && reduce.in.type != ElementType::int32;
  DEPUTY_REQUIRE(!is_rescaled || reduce.size <= INT32_MAX >> (is_byte(reduce.in) ? 8 : 15),
                 "its sums could exceed 32 bits");
  const ReduceParameters p{DEPUTY_TRY(to.teams_for(result->count, reduce.size, reduce.inner == 1)),
                           divisor(reduce.inner),
                           factor(reduce.scale * reduce.in.scale / reduce.out.scale),
                           range_of(reduce.out, reduce.bounds),
                           static_cast<int>(reduce.size),
                           reduce.in.zero_point,
                           static_cast<float>(reduce.scale)};
  to.add(Kernel::reduce, p, result->count * p.teams.size.value, result, input).variant.spec_constants[MODE] =
      reduce.mode;
  return {};
}

namespace {

// Brings the reduced axes together, unless they are, and fills in the sizes.
Result<Value*> gather_axes(Lowering& to, const NodeView& node, const ops::AxisSet& axes, Reduce& reduce) {
  const Shape& shape = node[0].shape;
  bool are_together = true;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (axes[axis] && shape[axis] > 1 && reduce.inner > 1) are_together = false;
    if (axes[axis]) reduce.size *= shape[axis];
    if (!axes[axis] && reduce.size > 1) reduce.inner *= shape[axis];
  }
  if (are_together) return to.input(node, 0);
  ops::Permutation order{0, 1, 2, 3, 4, 5, 6, 7};
  std::stable_partition(order.begin(), order.begin() + shape.rank(), [&](int axis) { return !axes[axis]; });
  reduce.inner = 1;
  return rearrange(to, to.input(node, 0), transpose_copy(shape, order));
}

auto reduction(int mode) {
  return [=]<class Op>(Lowering& to, const Op& op, const NodeView& node) -> Status {
    constexpr bool kAverages = std::is_same_v<Op, ops::Mean>;
    const bool is_stored = mode == kLargest || mode == kSmallest || (node[0].type == ElementType::int32 && !kAverages);
    const auto encoding = is_stored ? stored_encoding_of : encoding_of;
    Reduce reduce{.mode = mode, .in = DEPUTY_TRY(encoding(node[0])), .out = DEPUTY_TRY(encoding(node.output()))};
    DEPUTY_REQUIRE(mode != kProduct || is_stored || is_float(reduce.in), "no kernel for {}", node[0].type);
    Value* input = DEPUTY_TRY(gather_axes(to, node, DEPUTY_TRY(op.axes(node)), reduce));
    if (kAverages) reduce.scale = 1.0 / static_cast<double>(reduce.size);
    DEPUTY_TRY(add_reduce(to, reduce, input, to.output(node)));
    if (node[0].type == ElementType::boolean) to.steps.back()->chain = {op_on_integers(kIdentity, {0, 0, 1})};
    return {};
  };
}

auto position_of(int mode) {
  return [=](Lowering& to, const auto& op, const NodeView& node) -> Status {
    Reduce reduce{.mode = mode, .in = DEPUTY_TRY(stored_encoding_of(node[0]))};
    DEPUTY_REQUIRE(node[0].type != ElementType::boolean, "no kernel for bool");
    Value* input = DEPUTY_TRY(gather_axes(to, node, ops::AxisSet().set(DEPUTY_TRY(op.resolved_axis(node))), reduce));
    Value* result = to.output(node);
    if (result->parts == 1) return add_reduce(to, reduce, input, result);
    Value* low_words = to.temporary(kInt32, node.output().shape.elements());
    DEPUTY_TRY(add_reduce(to, reduce, input, low_words));
    DEPUTY_TRY(fill(to, result, 0));
    return add_copy(to, low_words, result, dense_copy(low_words->count));
  };
}

Status lower_rows(Lowering& to, const NodeView& node, int mode, float beta) {
  const Encoding in = DEPUTY_TRY(encoding_of(node[0]));
  const Encoding out = DEPUTY_TRY(encoding_of(node.output()));
  // TFLite interpolates in tables for int16, and so is many steps from the true result.
  DEPUTY_REQUIRE(out.type != ElementType::int16, "no kernel for an int16 output");
  DEPUTY_REQUIRE(beta > 0, "beta is not positive");
  const int size = node[0].shape.back();
  const RowsParameters p{DEPUTY_TRY(to.teams_for(node[0].shape.elements() / size, ceil_div(int64_t{size}, 4), true)),
                         range_of(out),
                         size,
                         in.zero_point,
                         beta * in.scale,
                         mode == kSoftmax      ? 256.0f  // these are fixed, whatever the file rounds them to
                         : mode == kLogSoftmax ? 16.0f
                                               : 128.0f,
                         ops::L2Normalization::kShortestLength};
  auto& spec_constants =
      to.add(Kernel::rows, p, int64_t{p.teams.count} * p.teams.size.value, to.output(node), to.input(node, 0))
          .variant.spec_constants;
  spec_constants[MODE] = mode;
  spec_constants[FIRST_IN_QUADS] = spec_constants[RESULT_IN_QUADS] = size % 4 == 0;
  return {};
}

Status lower_local_norm(Lowering& to, const ops::LocalResponseNormalization& op, const NodeView& node) {
  DEPUTY_REQUIRE(node[0].type == ElementType::float32, "no kernel for {}", node[0].type);
  const int size = node[0].shape.back();
  const int radius = std::min(op.radius, size);
  DEPUTY_TRY(Lowering::allow_loop(int64_t{2} * radius));
  const LocalNormParameters p{divisor(size), static_cast<int>(node[0].shape.elements()), radius, op.bias, op.alpha,
                              op.beta};
  to.add(Kernel::local_norm, p, p.count, to.output(node), to.input(node, 0));
  return {};
}

}  // namespace

void add_reduction_rules(Rules& rules) {
  rules.add<ops::Mean, ops::Sum>(reduction(kSum));
  rules.add<ops::ReduceProd>(reduction(kProduct));
  rules.add<ops::ReduceMax, ops::ReduceAny>(reduction(kLargest));
  rules.add<ops::ReduceMin, ops::ReduceAll>(reduction(kSmallest));
  rules.add<ops::ArgMax>(position_of(kArgLargest));
  rules.add<ops::ArgMin>(position_of(kArgSmallest));
  rules.add<ops::Softmax>([](Lowering& to, const ops::Softmax& op, const NodeView& node) {
    return lower_rows(to, node, kSoftmax, op.beta);
  });
  rules.add<ops::LogSoftmax>(
      [](Lowering& to, const auto&, const NodeView& node) { return lower_rows(to, node, kLogSoftmax, 1); });
  rules.add<ops::L2Normalization>(
      [](Lowering& to, const auto&, const NodeView& node) { return lower_rows(to, node, kUnitLength, 1); });
  rules.add<ops::LocalResponseNormalization>(lower_local_norm);
}

}  // namespace deputy::gpu
