// Operators whose data says which elements to take.
#include "deputy/ops/indexing.h"

#include "deputy/cpu/lowering/lowering.h"
#include "deputy/cpu/steps/copy.h"
#include "deputy/cpu/steps/embedding.h"
#include "deputy/cpu/steps/image.h"
#include "deputy/cpu/steps/indexing.h"
#include "deputy/cpu/steps/top_k.h"
#include "deputy/cpu/steps/update.h"
#include "deputy/ops/embedding.h"
#include "deputy/ops/pooling.h"
#include "deputy/ops/ranking.h"
#include "deputy/ops/scatter.h"
#include "deputy/ops/select.h"

namespace deputy::cpu {
namespace {

Status lower_gather(Lowering& to, const NodeView& node, int batch_axes, int first_axis, int axes) {
  const ElementType type = node[1].type;
  DEPUTY_REQUIRE(type == ElementType::int32 || type == ElementType::int64, "no kernel for {} indices", type);
  DEPUTY_REQUIRE(axes > 0, "its indices are empty");
  const Gather::Spec spec{
      node[0].shape, batch_axes, first_axis, axes, type == ElementType::int64, DEPUTY_TRY(element_size(node[0]))};
  if (node.has_value(1)) DEPUTY_TRY(Gather::check(spec, DEPUTY_TRY(node.integers(1))));
  // A table of embeddings is large and seldom all read, so it stays in the file.
  to.add<Gather>(spec, follows_indices(node) ? to.borrowed(node, 0) : to.input(node, 0), to.input(node, 1),
                 to.output(node));
  return {};
}

Status lower_embedding(Lowering& to, const ops::EmbeddingLookup&, const NodeView& node) {
  const Tensor& table = node[1];
  if (table.type == node.output().type) {
    const Gather::Spec spec{table.shape, 0, 0, 1, false, DEPUTY_TRY(element_size(table))};
    if (node.has_value(0)) DEPUTY_TRY(Gather::check(spec, DEPUTY_TRY(node.integers(0))));
    to.add<Gather>(spec, to.borrowed(node, 1), to.input(node, 0), to.output(node));
    return {};
  }
  DEPUTY_REQUIRE(node.output().type == ElementType::float32, "no kernel for {}", node.output().type);
  DEPUTY_REQUIRE(table.type != ElementType::uint8, "no kernel for a quantized table of uint8");
  const Quantization& quantization = table.quantization;
  QuantizedLookup::Spec spec{table.type, table.shape};
  Value* scales = nullptr;
  if (const auto& blocks = quantization.blocks) {
    DEPUTY_REQUIRE(node.graph().has_value(blocks->scales), "its blocks must have constant scales");
    spec.block_size = blocks->block_size;
    spec.has_half_scales = node.tensor_at(blocks->scales).type == ElementType::float16;
    scales = to.borrowed_constant(node, blocks->scales);
  } else {
    spec.block_size = table.shape.elements() / std::ssize(quantization.scales);
    spec.scales = quantization.scales;
  }
  to.add<QuantizedLookup>(std::move(spec), to.borrowed(node, 1), to.input(node, 0), scales, to.output(node));
  return {};
}

Status lower_update(Lowering& to, const ops::DynamicUpdateSlice&, const NodeView& node) {
  const ElementType type = node[2].type;
  DEPUTY_REQUIRE(type == ElementType::int32 || type == ElementType::int64, "no kernel for a start of {}", type);
  const Update::Spec spec{node[0].shape, node[1].shape, type == ElementType::int64, DEPUTY_TRY(element_size(node[0]))};
  if (spec.part.elements() == 0 || spec.part == spec.target) {
    to.alias_output(node, to.input(node, spec.part == spec.target ? 1 : 0));
  } else {
    to.add<Update>(spec, to.input(node, 0), to.input(node, 1), to.input(node, 2), to.output(node));
  }
  return {};
}

Status lower_unpool(Lowering& to, const ops::MaxUnpool& op, const NodeView& node) {
  const ops::MaxPool2D& pool = op.pool;
  DEPUTY_REQUIRE(pool.stride_h == pool.filter_h && pool.stride_w == pool.filter_w,
                 "its strides are not its window's size");
  DEPUTY_REQUIRE(int64_t{pool.filter_h} * pool.filter_w <= 1 << 24, "its window is too large");
  DEPUTY_REQUIRE(!node.has_value(0) && !node.has_value(1), "an input is a constant");
  to.add<Unpool>(to.input(node, 0), to.input(node, 1), node[0].shape, pool.filter_h, pool.filter_w, to.output(node));
  return {};
}

Status lower_top_k(Lowering& to, const ops::TopK&, const NodeView& node) {
  DEPUTY_REQUIRE(node[0].type == ElementType::float32, "no kernel for {}", node[0].type);
  DEPUTY_REQUIRE(node.output(1).type == ElementType::int32, "no kernel for {} indices", node.output(1).type);
  to.add<TopK>(to.input(node, 0), node[0].shape.back(), node.output().shape.back(), to.output(node),
               to.output(node, 1));
  return {};
}

// Input `index`, which has the shape `in`, repeated to fill the output's.
Result<Value*> filled(Lowering& to, const NodeView& node, int index, const Shape& in) {
  const Shape& out = node.output().shape;
  Value* input = to.input(node, index);
  if (in.elements() == out.elements()) return input;
  const size_t size = DEPUTY_TRY(element_size(node[index]));
  return to.add<Copy>(input, to.temporary(out.elements() * size), size, repeat_copy(in, out)).output;
}

template <class Op>
Status lower_select(Lowering& to, const Op&, const NodeView& node) {
  const int bits = bit_width(node.output().type);
  DEPUTY_REQUIRE(bits == 8 || bits == 32, "no kernel for {}", node.output().type);
  const Shape& out = node.output().shape;
  for (const int input : {0, 1, 2}) {
    DEPUTY_REQUIRE(node[input].shape.rank() <= out.rank(), "input {} has a higher rank than the output", input);
  }
  Shape condition = node[0].shape;
  while (std::is_same_v<Op, ops::Select> && condition.rank() < out.rank()) condition.push_back(1);
  const auto choice = [&](int input) -> Result<Value*> {
    if (node[input].shape.elements() == 1) return to.input(node, input);
    return filled(to, node, input, node[input].shape.extended_to(out.rank()));
  };
  Value* booleans = DEPUTY_TRY(filled(to, node, 0, condition.extended_to(out.rank())));
  Value* if_true = DEPUTY_TRY(choice(1));
  Value* if_false = DEPUTY_TRY(choice(2));
  to.add<Select>(booleans, if_true, if_false, to.output(node));
  return {};
}

}  // namespace

bool follows_indices(const NodeView& node) {
  if (node.is<ops::EmbeddingLookup>()) return !node.has_value(0);
  return (node.is<ops::Gather>() || node.is<ops::GatherNd>() || node.is<ops::MaxUnpool>()) && !node.has_value(1);
}

void add_indexing_rules(Rules& rules) {
  rules.add<ops::Gather>([](Lowering& to, const ops::Gather& op, const NodeView& node) -> Status {
    const ops::Gather::Axes axes = DEPUTY_TRY(op.axes(node));
    return lower_gather(to, node, axes.batch_dims, axes.axis, 1);
  });
  rules.add<ops::GatherNd>([](Lowering& to, const ops::GatherNd&, const NodeView& node) {
    return lower_gather(to, node, 0, 0, node[1].shape.back());
  });
  rules.add<ops::EmbeddingLookup>(lower_embedding);
  rules.add<ops::DynamicUpdateSlice>(lower_update);
  rules.add<ops::MaxUnpool>(lower_unpool);
  rules.add<ops::TopK>(lower_top_k);
  rules.add<ops::Select>(lower_select<ops::Select>);
  rules.add<ops::SelectV2>(lower_select<ops::SelectV2>);
}

}  // namespace deputy::cpu
