// Operators whose data says which elements to take.
#include "deputy/ops/indexing.h"

#include "deputy/gpu/lowering/copies.h"
#include "deputy/gpu/lowering/reduce.h"
#include "deputy/ops/select.h"

namespace deputy::gpu {
namespace {

Status check_indices(Lowering& to, const NodeView& node, const std::vector<int32_t>& sizes) {
  if (node.has_value(1)) {
    const ops::Integers indices = DEPUTY_TRY(node.integers(1));
    for (int i = 0; i < indices.size(); ++i)
      DEPUTY_REQUIRE(indices[i] >= 0 && indices[i] < sizes[i % sizes.size()], "index {} is out of range", indices[i]);
    return {};
  }
  Value* indices = to.input(node, 1);
  const int64_t words = std::ssize(sizes) * indices->parts;
  const IndexCheck check{node.index(), to.temporary(kInt32, words), to.temporary(kInt32, words), sizes};
  for (const auto& [mode, extremes] : {std::pair(kSmallest, check.lowest), std::pair(kLargest, check.highest)}) {
    extremes->escapes = true;
    DEPUTY_TRY(add_reduce(to, {mode, indices->count / words, words, {ElementType::int32}, {ElementType::int32}},
                          indices, extremes));
  }
  to.checks.push_back(check);
  return {};
}

// The indices name positions along `axes` of the tensor's, from `first_axis` on.
Status lower_gather(Lowering& to, const NodeView& node, int batch_axes, int first_axis, int axes) {
  const ElementType type = node[1].type;
  DEPUTY_REQUIRE(type == ElementType::int32 || type == ElementType::int64, "no kernel for {} indices", type);
  DEPUTY_REQUIRE(axes > 0 && node[1].shape.elements() > 0, "its indices are empty");
  const Shape& shape = node[0].shape;
  Value* input = to.input(node, 0);
  DEPUTY_REQUIRE(input->parts == 1, "no kernel for {}", node[0].type);
  DEPUTY_TRY(check_indices(to, node, {shape.begin() + first_axis, shape.begin() + first_axis + axes}));

  const int64_t run = shape.elements(first_axis + axes, shape.rank());
  GatherParameters p{.quads = divisor(ceil_div(run, 4)),
                     .positions = divisor(node[1].shape.elements() / shape.elements(0, batch_axes) / axes),
                     .outer = divisor(shape.elements(batch_axes, first_axis)),
                     .loop_count = axes,
                     .count = static_cast<int>(node.output().shape.elements() / run * ceil_div(run, 4)),
                     .run = static_cast<int>(run),
                     .outer_stride = static_cast<int>(shape.elements(first_axis, shape.rank())),
                     .index_words = to.input(node, 1)->parts};
  for (int i = 0; i < axes; ++i)
    p.loops[i] = {divisor(shape[first_axis + i]), static_cast<int>(dense_stride(shape, first_axis + i))};
  Step& step = to.add(Kernel::gather, p, p.count, to.output(node), input);
  step.second = to.input(node, 1);
  step.variant.spec_constants[FIRST_IN_QUADS] = step.variant.spec_constants[RESULT_IN_QUADS] = run % 4 == 0;
  return {};
}

template <class Op>
Status lower_select(Lowering& to, const Op&, const NodeView& node) {
  const Shape& out = node.output().shape;
  Value* result = to.output(node);
  DEPUTY_REQUIRE(result->parts == 1, "no kernel for {}", node.output().type);
  std::array<Value*, 3> inputs{};
  for (const int i : {0, 1, 2}) {
    Shape shape = node[i].shape;
    DEPUTY_REQUIRE(shape.rank() <= out.rank(), "input {} has a higher rank than the output", i);
    while (std::is_same_v<Op, ops::Select> && shape.rank() < out.rank()) shape.push_back(1);
    inputs[i] = DEPUTY_TRY(repeat(to, to.input(node, i), shape, out));
  }
  Step& step = to.add(Kernel::select, MapParameters{static_cast<int>(result->count)}, ceil_div(result->count, 4),
                      result, inputs[1]);
  step.second = inputs[2];
  step.table = inputs[0];
  step.variant.spec_constants[RESULT_IN_QUADS] = result->count % 4 == 0;
  return {};
}

}  // namespace

void add_indexing_rules(Rules& rules) {
  rules.add<ops::Gather>([](Lowering& to, const ops::Gather& op, const NodeView& node) -> Status {
    const ops::Gather::Axes axes = DEPUTY_TRY(op.axes(node));
    return lower_gather(to, node, axes.batch_dims, axes.axis, 1);
  });
  rules.add<ops::GatherNd>([](Lowering& to, const ops::GatherNd&, const NodeView& node) {
    return lower_gather(to, node, 0, 0, node[1].shape.back());
  });
  rules.add<ops::Select>(lower_select<ops::Select>);
  rules.add<ops::SelectV2>(lower_select<ops::SelectV2>);
}

}  // namespace deputy::gpu
