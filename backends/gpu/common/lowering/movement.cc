// Operators that move elements without changing them, and so take any type of whole bytes.
#include "deputy/gpu/lowering/copies.h"
#include "deputy/gpu/lowering/post_ops.h"
#include "deputy/ops/blocks.h"
#include "deputy/ops/expansion.h"
#include "deputy/ops/reshape.h"

namespace deputy::gpu {
namespace {

// A tensor as [outer, rest], of which each part is some of the columns.
struct Parts {
  Parts(const Shape& whole, int axis)
      : outer(static_cast<int>(whole.elements(0, axis))), stride(whole.elements(axis, whole.rank())) {}

  int columns_of(const Tensor& part) const { return static_cast<int>(part.shape.elements() / outer); }

  int outer;
  ptrdiff_t stride;
};

template <class Op>
Status lower_join(Lowering& to, const Op& op, const NodeView& node) {
  const Parts parts(node.output().shape, DEPUTY_TRY(op.resolved_axis(node)));
  ptrdiff_t offset = 0;
  for (int i = 0; i < node.size(); ++i) {
    const int columns = parts.columns_of(node[i]);
    if (columns == 0) continue;
    DEPUTY_TRY(copy(to, to.input(node, i), to.output(node), {{parts.outer, {columns, parts.stride}}, {columns, {1, 1}}},
                    {0, offset}));
    if (std::is_same_v<Op, ops::Concatenation> && ops::Concatenation::rescales(node, i)) {
      const Encoding from = DEPUTY_TRY(encoding_of(node[i]));
      to.steps.back().chain = {op_through_reals(kIdentity, from, from, DEPUTY_TRY(encoding_of(node.output())))};
    }
    offset += columns;
  }
  return {};
}

template <class Op>
Status lower_split(Lowering& to, const Op& op, const NodeView& node) {
  const Parts parts(node[Op::kData].shape, DEPUTY_TRY(op.resolved_axis(node)));
  ptrdiff_t offset = 0;
  for (int i = 0; i < node.output_count(); ++i) {
    const int columns = parts.columns_of(node.output(i));
    DEPUTY_TRY(collect(to, to.input(node, Op::kData), {{parts.outer, {parts.stride}}, {columns, {1}}}, offset,
                       to.output(node, i)));
    offset += columns;
  }
  return {};
}

// What PAD fills with when it is given nothing.
int32_t zero_of(const Tensor& tensor) {
  return tensor.type == ElementType::float32 || tensor.quantization.empty() ? 0 : tensor.quantization.zero_point();
}

Status pad(Lowering& to, Value* from, const Shape& shape, const ops::Margins& margins, Value* element, Value* into) {
  const Shape outer = DEPUTY_TRY(ops::with_margins(shape, margins));
  Axes axes;
  ptrdiff_t corner = 0;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    axes.push_back({shape[axis], {dense_stride(shape, axis), dense_stride(outer, axis)}});
    corner += margins[axis].before * dense_stride(outer, axis);
  }
  DEPUTY_TRY(fill(to, element, into));
  return copy(to, from, into, axes, {0, corner});
}

template <class Op>
Status lower_pad(Lowering& to, const Op& op, const NodeView& node) {
  const ops::Margins margins = DEPUTY_TRY(op.margins(node));
  Value* input = to.input(node, 0);
  const int32_t zero = zero_of(node.output());
  DEPUTY_REQUIRE(zero == 0 || input->parts == 1, "no kernel for a zero point of {}", node[0].type);
  if (!node.has(2)) to.padded[to.output(node)] = {input, node[0].shape, margins, zero};
  return pad(to, input, node[0].shape, margins, node.has(2) ? to.input(node, 2) : element_like(to, *input, zero),
             to.output(node));
}

// Axis by axis, the two reflections and what lies between them are joined.
Status lower_mirror_pad(Lowering& to, const ops::MirrorPad& op, const NodeView& node) {
  const ops::Margins margins = DEPUTY_TRY(op.margins(node));
  Shape shape = node[0].shape;
  Value* value = to.input(node, 0);
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const auto [before, after] = margins[axis];
    if (before + after == 0) continue;
    const int size = shape[axis];
    const ptrdiff_t inner = dense_stride(shape, axis);
    shape[axis] += before + after;
    Value* wider = to.temporary_like(*value, shape.elements());
    for (const auto& [first, count] : {std::pair(-before, before), std::pair(0, size), std::pair(size, after)}) {
      if (count == 0) continue;
      const Axes axes{{static_cast<int>(shape.elements(0, axis)), {size * inner, shape[axis] * inner}},
                      {count, {first == 0 ? inner : -inner, inner}},
                      {static_cast<int>(inner), {1, 1}}};
      DEPUTY_TRY(copy(to, value, wider, axes, {op.mirrored(first, size) * inner, (before + first) * inner}));
    }
    value = wider;
  }
  to.alias_output(node, value);
  return {};
}

Status lower_reverse(Lowering& to, const ops::ReverseV2& op, const NodeView& node) {
  const ops::AxisSet reversed = DEPUTY_TRY(op.axes(node));
  const Shape& shape = node[0].shape;
  ops::Region region;
  for (int axis = 0; axis < shape.rank(); ++axis)
    region[axis] =
        reversed[axis] ? ops::AxisRange{shape[axis] - 1, -1, shape[axis]} : ops::AxisRange{0, 1, shape[axis]};
  return slice(to, to.input(node, 0), shape, region, to.output(node)).status();
}

// Both operators pair a spatial tensor, margins included, with [position in a block..., batch, block..., rest].
template <class Op>
Status lower_batch_blocks(Lowering& to, const Op& op, const NodeView& node) {
  const ops::Blocking blocking = DEPUTY_TRY(op.blocking(node));
  const Shape& bare = (Op::kToSpace ? node.output() : node[0]).shape;
  const Shape& blocked = (Op::kToSpace ? node[0] : node.output()).shape;
  const int rank = blocking.block.rank();
  ops::Margins margins{};
  std::copy_n(blocking.margins.begin(), rank, margins.begin() + 1);
  const Shape spatial = DEPUTY_TRY(ops::with_margins(bare, margins));

  Axes axes{{bare[0], {dense_stride(spatial, 0), dense_stride(blocked, 0)}}};
  for (int axis = 1; axis <= rank; ++axis) {
    const int block = blocking.block[axis - 1];
    const ptrdiff_t batches = bare[0] * dense_stride(blocking.block, axis - 1);
    axes.push_back({blocked[axis], {block * dense_stride(spatial, axis), dense_stride(blocked, axis)}});
    axes.push_back({block, {dense_stride(spatial, axis), batches * dense_stride(blocked, 0)}});
  }
  axes.push_back({static_cast<int>(dense_stride(spatial, rank)), {1, 1}});

  Value* input = to.input(node, 0);
  Value* whole = to.temporary_like(*input, spatial.elements());
  if constexpr (Op::kToSpace) {
    for (Axis& axis : axes) std::swap(axis.strides[0], axis.strides[1]);
    DEPUTY_TRY(copy(to, input, whole, axes));
    ops::Region region;
    for (int axis = 0; axis < bare.rank(); ++axis) region[axis] = {margins[axis].before, 1, bare[axis]};
    return slice(to, whole, spatial, region, to.output(node)).status();
  } else {
    DEPUTY_TRY(pad(to, input, bare, margins, element_like(to, *input, zero_of(node.output())), whole));
    return copy(to, whole, to.output(node), axes);
  }
}

}  // namespace

void add_movement_rules(Rules& rules) {
  rules.add<ops::Reshape, ops::Squeeze, ops::ExpandDims>([](Lowering& to, const auto&, const NodeView& node) {
    to.alias_output(node, to.input(node, 0));
    return Status();
  });
  rules.add<ops::Concatenation>(lower_join<ops::Concatenation>);
  rules.add<ops::Pack>(lower_join<ops::Pack>);
  rules.add<ops::Split, ops::SplitV, ops::Unpack>(
      [](Lowering& to, const auto& op, const NodeView& node) { return lower_split(to, op, node); });
  rules.add<ops::Slice, ops::StridedSlice>([](Lowering& to, const auto& op, const NodeView& node) -> Status {
    return slice(to, to.input(node, 0), node[0].shape, DEPUTY_TRY(op.region(node)), to.output(node)).status();
  });
  rules.add<ops::ReverseV2>(lower_reverse);
  rules.add<ops::Pad>(lower_pad<ops::Pad>);
  rules.add<ops::PadV2>(lower_pad<ops::PadV2>);
  rules.add<ops::MirrorPad>(lower_mirror_pad);
  rules.add<ops::Tile, ops::BroadcastTo>([](Lowering& to, const auto&, const NodeView& node) {
    return repeat(to, to.input(node, 0), node[0].shape, node.output().shape, to.output(node)).status();
  });
  rules.add<ops::Transpose>([](Lowering& to, const ops::Transpose& op, const NodeView& node) -> Status {
    return transpose(to, to.input(node, 0), node[0].shape, DEPUTY_TRY(op.permutation(node)), to.output(node)).status();
  });
  rules.add<ops::DepthToSpace, ops::SpaceToDepth>([](Lowering& to, const auto& op, const NodeView& node) -> Status {
    const ops::Transposition blocks = DEPUTY_TRY(op.transposition(node));
    return transpose(to, to.input(node, 0), blocks.shape, blocks.order, to.output(node)).status();
  });
  rules.add<ops::SpaceToBatchNd>(lower_batch_blocks<ops::SpaceToBatchNd>);
  rules.add<ops::BatchToSpaceNd>(lower_batch_blocks<ops::BatchToSpaceNd>);
}

}  // namespace deputy::gpu
