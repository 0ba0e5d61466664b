// Operators that move elements without changing them, and so take any type of whole bytes.
#include "deputy/cpu/lowering/lowering.h"
#include "deputy/cpu/steps/copy.h"
#include "deputy/ops/blocks.h"
#include "deputy/ops/expansion.h"
#include "deputy/ops/layout.h"
#include "deputy/ops/reshape.h"
#include "deputy/ops/slicing.h"

namespace deputy::cpu {
namespace {

Status lower_reshape(Lowering& to, const NodeView& node) {
  DEPUTY_TRY(element_size(node[0]));
  to.alias_output(node, to.input(node, 0));
  return {};
}

// `resolved` is the axis of the output along which the inputs lie one after another.
Status lower_join(Lowering& to, const NodeView& node, int resolved) {
  const size_t size = DEPUTY_TRY(element_size(node.output()));
  const Shape& out = node.output().shape;
  const int outer = static_cast<int>(out.elements(0, resolved));
  ptrdiff_t offset = 0;
  for (int i = 0; i < node.size(); ++i) {
    const int inner = static_cast<int>(node[i].shape.elements() / outer);
    if (inner == 0) continue;
    Value* part = to.input(node, i);
    if (node.is<ops::Concatenation>() && ops::Concatenation::rescales(node, i)) {
      const Encoding wanted = DEPUTY_TRY(encoding_of(node.output()));
      DEPUTY_TRY(to.allow_rounding(wanted));
      part = to.convert(part, DEPUTY_TRY(encoding_of(node[i])), wanted);
    }
    if (node.size() == 1) {
      to.alias_output(node, part);
    } else {
      const Axes axes{{outer, {inner, out.elements(resolved, out.rank())}}, {inner, {1, 1}}};
      to.add<Copy>(part, to.output(node), size, axes, std::array<ptrdiff_t, 2>{0, offset});
    }
    offset += inner;
  }
  return {};
}

Status lower_split(Lowering& to, const NodeView& node, int data, int resolved) {
  const size_t size = DEPUTY_TRY(element_size(node[data]));
  const Shape& in = node[data].shape;
  const int outer = static_cast<int>(in.elements(0, resolved));
  ptrdiff_t offset = 0;
  for (int i = 0; i < node.output_count(); ++i) {
    const int inner = static_cast<int>(node.output(i).shape.elements() / outer);
    const Axes axes{{outer, {in.elements(resolved, in.rank()), inner}}, {inner, {1, 1}}};
    to.add<Copy>(to.input(node, data), to.output(node, i), size, axes, std::array<ptrdiff_t, 2>{offset, 0});
    offset += inner;
  }
  return {};
}

// Gathers into a dense output. `axes` have only their input strides so far.
Status add_gather(Lowering& to, const NodeView& node, Axes axes, ptrdiff_t offset) {
  ptrdiff_t stride = 1;
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    axis->strides[1] = stride;
    stride *= axis->count;
  }
  to.add<Copy>(to.input(node, 0), to.output(node), DEPUTY_TRY(element_size(node[0])), axes,
               std::array<ptrdiff_t, 2>{offset, 0});
  return {};
}

Status lower_slice(Lowering& to, const NodeView& node, const ops::Region& region) {
  const Shape& in = node[0].shape;
  Axes axes;
  ptrdiff_t offset = 0;
  for (int axis = 0; axis < in.rank(); ++axis) {
    axes.push_back({region[axis].count, {region[axis].step * dense_stride(in, axis)}});
    offset += region[axis].begin * dense_stride(in, axis);
  }
  return add_gather(to, node, axes, offset);
}

Status lower_transpose(Lowering& to, const NodeView& node, const Shape& in, const ops::Permutation& order) {
  Axes axes;
  for (int axis = 0; axis < in.rank(); ++axis) axes.push_back({in[order[axis]], {dense_stride(in, order[axis])}});
  return add_gather(to, node, axes, 0);
}

Status lower_reverse(Lowering& to, const ops::ReverseV2& op, const NodeView& node) {
  const ops::AxisSet reversed = DEPUTY_TRY(op.axes(node));
  const Shape& in = node[0].shape;
  Axes axes;
  ptrdiff_t offset = 0;
  for (int axis = 0; axis < in.rank(); ++axis) {
    axes.push_back({in[axis], {reversed[axis] ? -dense_stride(in, axis) : dense_stride(in, axis)}});
    if (reversed[axis]) offset += (in[axis] - 1) * dense_stride(in, axis);
  }
  return add_gather(to, node, axes, offset);
}

// TILE and BROADCAST_TO: before each axis comes one that stands still.
Status lower_repeat(Lowering& to, const NodeView& node) {
  const Shape& out = node.output().shape;
  const Shape in = node[0].shape.extended_to(out.rank());
  Axes axes;
  for (int axis = 0; axis < out.rank(); ++axis) {
    axes.insert(axes.end(), {{out[axis] / in[axis], {0}}, {in[axis], {dense_stride(in, axis)}}});
  }
  return add_gather(to, node, axes, 0);
}

}  // namespace

void add_movement_rules(Rules& rules) {
  rules.add<ops::Reshape, ops::Squeeze, ops::ExpandDims>(
      [](Lowering& to, const auto&, const NodeView& node) { return lower_reshape(to, node); });
  rules.add<ops::Concatenation, ops::Pack>([](Lowering& to, const auto& op, const NodeView& node) -> Status {
    return lower_join(to, node, DEPUTY_TRY(op.resolved_axis(node)));
  });
  rules.add<ops::Split, ops::SplitV, ops::Unpack>(
      []<class Op>(Lowering& to, const Op& op, const NodeView& node) -> Status {
        return lower_split(to, node, Op::kData, DEPUTY_TRY(op.resolved_axis(node)));
      });
  rules.add<ops::Slice, ops::StridedSlice>([](Lowering& to, const auto& op, const NodeView& node) -> Status {
    return lower_slice(to, node, DEPUTY_TRY(op.region(node)));
  });
  rules.add<ops::ReverseV2>(lower_reverse);
  rules.add<ops::Tile, ops::BroadcastTo>(
      [](Lowering& to, const auto&, const NodeView& node) { return lower_repeat(to, node); });
  rules.add<ops::Transpose>([](Lowering& to, const ops::Transpose& op, const NodeView& node) -> Status {
    return lower_transpose(to, node, node[0].shape, DEPUTY_TRY(op.permutation(node)));
  });
  rules.add<ops::DepthToSpace, ops::SpaceToDepth>([](Lowering& to, const auto& op, const NodeView& node) -> Status {
    const ops::Transposition blocks = DEPUTY_TRY(op.transposition(node));
    return lower_transpose(to, node, blocks.shape, blocks.order);
  });
}

}  // namespace deputy::cpu
