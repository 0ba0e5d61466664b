// Operators that move elements, and add or crop margins on the way.
#include "deputy/cpu/lowering/lowering.h"
#include "deputy/cpu/steps/copy.h"
#include "deputy/ops/blocks.h"
#include "deputy/ops/layout.h"

namespace deputy::cpu {
namespace {

// The input goes to the middle. Then, axis by axis, what has been written so far is reflected into the margins.
Status lower_mirror_pad(Lowering& to, const ops::MirrorPad& op, const NodeView& node) {
  const size_t size = DEPUTY_TRY(element_size(node[0]));
  const ops::Margins margins = DEPUTY_TRY(op.margins(node));
  const Shape& in = node[0].shape;
  const Shape& out = node.output().shape;
  Value* result = to.output(node);
  Axes written;
  ptrdiff_t corner = 0;
  for (int axis = 0; axis < in.rank(); ++axis) {
    written.push_back({in[axis], {dense_stride(in, axis), dense_stride(out, axis)}});
    corner += margins[axis].before * dense_stride(out, axis);
  }
  to.add<Copy>(to.input(node, 0), result, size, written, std::array<ptrdiff_t, 2>{0, corner});

  for (Axis& axis : written) axis.strides[0] = axis.strides[1];
  for (int axis = in.rank() - 1; axis >= 0; --axis) {
    const ptrdiff_t stride = dense_stride(out, axis);
    for (const auto& [first, count] :
         {std::pair(-margins[axis].before, margins[axis].before), std::pair(in[axis], margins[axis].after)}) {
      written[axis] = {count, {-stride, stride}};
      const std::array offsets{corner + op.mirrored(first, in[axis]) * stride, corner + first * stride};
      if (count > 0) to.add<Copy>(result, result, size, written, offsets);
    }
    written[axis] = {out[axis], {stride, stride}};
    corner -= margins[axis].before * stride;
  }
  return {};
}

Result<int> zero_byte(const Tensor& tensor) {
  const int zero =
      tensor.type == ElementType::float32 || tensor.quantization.empty() ? 0 : tensor.quantization.zero_point();
  DEPUTY_REQUIRE(bit_width(tensor.type) == 8 || zero == 0, "no kernel for a zero point in {}", tensor.type);
  return zero & 0xff;
}

// The byte that the margins are made of, if they are made of one.
Result<std::optional<int>> fill_byte(const NodeView& node) {
  if (!node.has(2)) return std::optional(DEPUTY_TRY(zero_byte(node.output())));
  if (!node.has_value(2)) return std::optional<int>();
  const Bytes fill = DEPUTY_TRY(node.bytes(2));
  const bool is_uniform = std::ranges::count(fill, fill[0]) == std::ssize(fill);
  return is_uniform ? std::optional(static_cast<int>(fill[0])) : std::optional<int>();
}

// With input 2, such as the -infinity that goes before a max pool.
void fill_margins(Lowering& to, const NodeView& node, const ops::Margins& margins, size_t size) {
  const Shape &in = node[0].shape, &out = node.output().shape;
  Axes box;
  for (int axis = 0; axis < out.rank(); ++axis) box.push_back({out[axis], {0, dense_stride(out, axis)}});
  ptrdiff_t corner = 0;
  for (int axis = 0; axis < out.rank(); ++axis) {
    const auto [before, after] = margins[axis];
    for (const auto& [first, count] : {std::pair(0, before), std::pair(before + in[axis], after)}) {
      box[axis].count = count;
      const std::array<ptrdiff_t, 2> offsets{0, corner + first * dense_stride(out, axis)};
      if (count > 0) to.add<Copy>(to.input(node, 2), to.output(node), size, box, offsets);
    }
    box[axis].count = in[axis];
    corner += before * dense_stride(out, axis);
  }
}

Status lower_pad(Lowering& to, const NodeView& node, const ops::Margins& margins) {
  const size_t size = DEPUTY_TRY(element_size(node[0]));
  const std::optional<int> byte = DEPUTY_TRY(fill_byte(node));
  const Shape& in = node[0].shape;
  Axes axes;
  ptrdiff_t offset = 0;
  for (int axis = 0; axis < in.rank(); ++axis) {
    axes.push_back({in[axis], {dense_stride(in, axis), dense_stride(node.output().shape, axis)}});
    offset += margins[axis].before * axes.back().strides[1];
  }
  Copy& inner = to.add<Copy>(to.input(node, 0), to.output(node), size, axes, std::array<ptrdiff_t, 2>{0, offset});
  if (byte) {
    inner.padding = {in, margins, *byte};
  } else {
    fill_margins(to, node, margins, size);
  }
  return {};
}

// One copy for each position within a block.
template <class Op>
Status lower_batch_blocks(Lowering& to, const Op& op, const NodeView& node) {
  constexpr int kBatched = Op::kToSpace ? 0 : 1, kSpatial = 1 - kBatched;  // as operands of a copy
  const size_t size = DEPUTY_TRY(element_size(node[0]));
  const ops::Blocking blocking = DEPUTY_TRY(op.blocking(node));
  const Shape& block = blocking.block;
  DEPUTY_REQUIRE(block.elements() <= 1024, "its block has more than 1024 positions");
  const std::array shapes{node[0].shape, node.output().shape};
  const Shape &batched = shapes[kBatched], &spatial = shapes[kSpatial];
  std::optional<Copy::Padding> padding;
  if (!Op::kToSpace) padding = {.byte = DEPUTY_TRY(zero_byte(node.output()))};

  for (int position = 0; position < block.elements(); ++position) {
    Axes axes{{spatial[0], {dense_stride(shapes[0], 0), dense_stride(shapes[1], 0)}}};
    std::array<ptrdiff_t, 2> offsets{};
    offsets[kBatched] = ptrdiff_t{position} * spatial[0] * dense_stride(batched, 0);
    for (int b = 0, axis = 1; b < block.rank(); ++b, ++axis) {
      const ops::Slide slide{spatial[axis], block[b], block[b], 1, blocking.margins[b].before, batched[axis]};
      const int tap = static_cast<int>(position / dense_stride(block, b) % block[b]);
      const IndexRange inside = outputs_inside(slide, tap);
      Axis& along =
          axes.emplace_back(Axis{inside.size(), {dense_stride(shapes[0], axis), dense_stride(shapes[1], axis)}});
      if (inside.size() == 0) break;
      offsets[kBatched] += inside.begin * along.strides[kBatched];
      offsets[kSpatial] += slide.at(inside.begin, tap) * along.strides[kSpatial];
      along.strides[kSpatial] *= block[b];
    }
    if (iterations(axes) == 0) continue;
    axes.push_back({static_cast<int>(dense_stride(spatial, block.rank())), {1, 1}});
    to.add<Copy>(to.input(node, 0), to.output(node), size, axes, offsets).padding = std::exchange(padding, {});
  }
  return {};
}

}  // namespace

void add_padding_rules(Rules& rules) {
  rules.add<ops::Pad, ops::PadV2>([](Lowering& to, const auto& op, const NodeView& node) -> Status {
    return lower_pad(to, node, DEPUTY_TRY(op.margins(node)));
  });
  rules.add<ops::MirrorPad>(lower_mirror_pad);
  rules.add<ops::BatchToSpaceNd>(lower_batch_blocks<ops::BatchToSpaceNd>);
  rules.add<ops::SpaceToBatchNd>(lower_batch_blocks<ops::SpaceToBatchNd>);
}

}  // namespace deputy::cpu
