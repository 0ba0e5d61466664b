#include "deputy/sdk/lowering/movement.h"

#include "deputy/base/immortal.h"
#include "deputy/ops/blocks.h"
#include "deputy/ops/expansion.h"
#include "deputy/ops/reshape.h"
#include "deputy/sdk/lowering/encoding.h"

namespace deputy::sdk::lowering {
namespace {

Status add_moves(Movement& to, std::vector<StridedCopy> copies, int input = 0) {
  for (StridedCopy& copy : copies) to.moves.push_back({input, 0, std::move(copy)});
  return {};
}

StridedCopy backwards(StridedCopy copy) {
  for (Axis& axis : copy.axes) std::swap(axis.strides[0], axis.strides[1]);
  std::swap(copy.offsets[0], copy.offsets[1]);
  return copy;
}

// Copies a part into `whole`, in which the parts follow each other along `axis`. It advances `offset` to the next part.
StridedCopy part_copy(const Shape& part, const Shape& whole, int axis, ptrdiff_t& offset) {
  const auto rows = static_cast<int>(whole.elements(0, axis));
  const auto columns = static_cast<int>(part.elements() / rows);
  return {{{rows, {columns, whole.elements(axis, whole.rank())}}, {columns, {1, 1}}},
          {0, std::exchange(offset, offset + columns)}};
}

Status lower_join(Movement& to, const NodeView& node, int axis) {
  ptrdiff_t offset = 0;
  for (int i = 0; i < node.size(); ++i) {
    if (node[i].shape.elements() == 0) continue;
    const bool rescales = node.is<ops::Concatenation>() && ops::Concatenation::rescales(node, i);
    to.moves.push_back({i, 0, part_copy(node[i].shape, node.output().shape, axis, offset), rescales});
  }
  to.is_alias = node.size() == 1;
  return {};
}

Status lower_split(Movement& to, const NodeView& node, int data, int axis) {
  ptrdiff_t offset = 0;
  for (int i = 0; i < node.output_count(); ++i)
    to.moves.push_back({data, i, backwards(part_copy(node.output(i).shape, node[data].shape, axis, offset))});
  return {};
}

Status lower_reverse(Movement& to, const ops::ReverseV2& op, const NodeView& node) {
  const ops::AxisSet reversed = DEPUTY_TRY(op.axes(node));
  const Shape& in = node[0].shape;
  ops::Region region;
  for (int axis = 0; axis < in.rank(); ++axis)
    region[axis] = reversed[axis] ? ops::AxisRange{in[axis] - 1, -1, in[axis]} : ops::AxisRange{0, 1, in[axis]};
  return add_moves(to, {slice_copy(in, region)});
}

// Repeats input 2, such as the -infinity that goes before a max pool. Each axis leaves out the margins of earlier ones.
void fill_margins(Movement& to, const Shape& in, const Shape& out, const ops::Margins& margins) {
  Axes box;
  for (int axis = 0; axis < out.rank(); ++axis) box.push_back({out[axis], {0, dense_stride(out, axis)}});
  ptrdiff_t corner = 0;
  for (int axis = 0; axis < out.rank(); ++axis) {
    const auto [before, after] = margins[axis];
    for (const auto& [first, count] : {std::pair(0, before), std::pair(before + in[axis], after)}) {
      box[axis].count = count;
      if (count > 0) to.moves.push_back({2, 0, {box, {0, corner + first * dense_stride(out, axis)}}});
    }
    box[axis].count = in[axis];
    corner += before * dense_stride(out, axis);
  }
}

Status lower_pad(Movement& to, const NodeView& node, const ops::Margins& margins) {
  const Shape &in = node[0].shape, &out = node.output().shape;
  StridedCopy& inner = to.moves.emplace_back().copy;
  for (int axis = 0; axis < in.rank(); ++axis) {
    inner.axes.push_back({in[axis], {dense_stride(in, axis), dense_stride(out, axis)}});
    inner.offsets[1] += margins[axis].before * dense_stride(out, axis);
  }
  to.padding = {in, margins, node.has(2) ? std::nullopt : std::optional(stored_zero(node.output()))};
  if (node.has(2)) fill_margins(to, in, out, margins);
  return {};
}

// Along each axis the output has three pieces: a reflection, the input, and another reflection.
Status lower_mirror_pad(Movement& to, const ops::MirrorPad& op, const NodeView& node) {
  const ops::Margins margins = DEPUTY_TRY(op.margins(node));
  const Shape &in = node[0].shape, &out = node.output().shape;
  std::vector<StridedCopy> copies(1);
  for (int axis = 0; axis < in.rank(); ++axis) {
    const auto [before, after] = margins[axis];
    const ptrdiff_t from = dense_stride(in, axis), into = dense_stride(out, axis);
    std::vector<StridedCopy> pieces;
    for (const auto& [first, count] :
         {std::pair(-before, before), std::pair(0, in[axis]), std::pair(in[axis], after)}) {
      if (count == 0) continue;
      pieces.push_back({{{count, {first == 0 ? from : -from, into}}},
                        {op.mirrored(first, in[axis]) * from, (before + first) * into}});
    }
    copies = nested(copies, pieces);
  }
  return add_moves(to, std::move(copies));
}

// The batched tensor is [position in a block..., batch, block..., rest], and a position in a block is a phase.
template <class Op>
Status lower_batch_blocks(Movement& to, const Op& op, const NodeView& node) {
  const auto [block, margins] = DEPUTY_TRY(op.blocking(node));
  const Shape& spatial = (Op::kToSpace ? node.output() : node[0]).shape;
  const Shape& batched = (Op::kToSpace ? node[0] : node.output()).shape;
  std::vector<StridedCopy> copies{{{{spatial[0], {dense_stride(batched, 0), dense_stride(spatial, 0)}}}}};
  for (int b = 0, axis = 1; b < block.rank(); ++b, ++axis) {
    const Interleaving along{.slide = {.input = spatial[axis], .stride = block[b], .before = margins[b].before},
                             .phases = block[b],
                             .phase_stride = dense_stride(block, b) * spatial[0] * dense_stride(batched, 0),
                             .position_stride = dense_stride(batched, axis),
                             .destination_stride = dense_stride(spatial, axis)};
    copies = nested(copies, interleave(along));
  }
  copies = nested(copies, {dense_copy(dense_stride(spatial, block.rank()))});
  // In the order of the batched tensor, the short loops over a block are the outer ones.
  for (StridedCopy& copy : copies)
    std::ranges::stable_sort(copy.axes, std::greater(), [](const Axis& axis) { return axis.strides[0]; });
  if (!Op::kToSpace) {
    std::ranges::transform(copies, copies.begin(), backwards);
    to.padding = {.fill = stored_zero(node.output())};
  }
  return add_moves(to, std::move(copies));
}

RuleTable<Movement> make_movement_rules() {
  RuleTable<Movement> rules;
  rules.add<ops::Reshape, ops::Squeeze, ops::ExpandDims>([](Movement& to, const auto&, const NodeView& node) {
    to.is_alias = true;
    return add_moves(to, {dense_copy(node[0].shape.elements())});
  });
  rules.add<ops::Concatenation, ops::Pack>([](Movement& to, const auto& op, const NodeView& node) -> Status {
    return lower_join(to, node, DEPUTY_TRY(op.resolved_axis(node)));
  });
  rules.add<ops::Split, ops::SplitV, ops::Unpack>(
      []<class Op>(Movement& to, const Op& op, const NodeView& node) -> Status {
        return lower_split(to, node, Op::kData, DEPUTY_TRY(op.resolved_axis(node)));
      });
  rules.add<ops::Slice, ops::StridedSlice>([](Movement& to, const auto& op, const NodeView& node) -> Status {
    const ops::Region region = DEPUTY_TRY(op.region(node));
    return add_moves(to, {slice_copy(node[0].shape, region)});
  });
  rules.add<ops::ReverseV2>(lower_reverse);
  rules.add<ops::Tile, ops::BroadcastTo>([](Movement& to, const auto&, const NodeView& node) {
    return add_moves(to, {repeat_copy(node[0].shape, node.output().shape)});
  });
  rules.add<ops::Transpose>([](Movement& to, const ops::Transpose& op, const NodeView& node) -> Status {
    const ops::Permutation order = DEPUTY_TRY(op.permutation(node));
    return add_moves(to, {transpose_copy(node[0].shape, order)});
  });
  rules.add<ops::DepthToSpace, ops::SpaceToDepth>([](Movement& to, const auto& op, const NodeView& node) -> Status {
    const ops::Transposition blocks = DEPUTY_TRY(op.transposition(node));
    return add_moves(to, {transpose_copy(blocks.shape, blocks.order)});
  });
  rules.add<ops::Pad, ops::PadV2>([](Movement& to, const auto& op, const NodeView& node) -> Status {
    return lower_pad(to, node, DEPUTY_TRY(op.margins(node)));
  });
  rules.add<ops::MirrorPad>(lower_mirror_pad);
  rules.add<ops::BatchToSpaceNd>(lower_batch_blocks<ops::BatchToSpaceNd>);
  rules.add<ops::SpaceToBatchNd>(lower_batch_blocks<ops::SpaceToBatchNd>);
  return rules;
}

}  // namespace

const RuleTable<Movement>& movement_rules() {
  return immortal([] { return make_movement_rules(); });
}

}  // namespace deputy::sdk::lowering
