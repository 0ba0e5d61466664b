#include "deputy/sdk/graph_view.h"

#include <algorithm>

#include "deputy/base/abi_errors.h"

namespace deputy::sdk {
namespace {

template <class T>
std::vector<T> copy(const void* values, size_t count) {
  return {static_cast<const T*>(values), static_cast<const T*>(values) + count};
}

AttributeValue convert(const DeputyAttribute& attribute) {
  switch (attribute.kind) {
    case DEPUTY_ATTRIBUTE_INT: return *static_cast<const int64_t*>(attribute.values);
    case DEPUTY_ATTRIBUTE_FLOAT: return *static_cast<const float*>(attribute.values);
    case DEPUTY_ATTRIBUTE_STRING: return std::string(static_cast<const char*>(attribute.values), attribute.count);
    case DEPUTY_ATTRIBUTE_INTS: return copy<int64_t>(attribute.values, attribute.count);
    case DEPUTY_ATTRIBUTE_FLOATS: return copy<float>(attribute.values, attribute.count);
    default: return std::string();  // a later host's kind, which no definition in this SDK asks for
  }
}

Node convert(const DeputyNode& raw) {
  Node node{.code = static_cast<OpCode>(raw.code), .version = raw.version};
  if (node.code == OpCode::custom) node.custom_name = raw.op;
  node.inputs = copy<int32_t>(raw.inputs, raw.input_count);
  node.outputs = copy<int32_t>(raw.outputs, raw.output_count);
  node.intermediates = copy<int32_t>(raw.intermediates, raw.intermediate_count);
  node.attributes.table = raw.attribute_table;
  for (const DeputyAttribute* attribute : std::span(raw.attributes, raw.attribute_count)) {
    node.attributes.fields.push_back({attribute->name, convert(*attribute)});
  }
  node.custom_options = copy<uint8_t>(raw.custom_options, raw.custom_options_size);
  return node;
}

Tensor convert(const DeputyTensor& raw) {
  Tensor tensor{.name = raw.name,
                .type = static_cast<ElementType>(raw.type),
                .shape = shape_from_abi(raw.shape),
                .quantization = {copy<float>(raw.scales, raw.scale_count),
                                 copy<int32_t>(raw.zero_points, raw.scale_count), raw.quantized_axis},
                .is_variable = (raw.flags & DEPUTY_TENSOR_VARIABLE) != 0};
  if (raw.block_scales != kAbsent) {
    BlockQuantization& blocks =
        tensor.quantization.blocks.emplace(BlockQuantization{raw.block_scales, raw.block_zero_points, raw.block_size});
    if (raw.block_axis_count > 0) blocks.axes = copy<int32_t>(raw.block_axes, raw.block_axis_count);
  }
  return tensor;
}

}  // namespace

NodeView GraphView::node(int index) const {
  const auto [entry, added] = nodes_.try_emplace(index);
  if (added) entry->second = convert(*graph_.nodes[index]);
  return {index, entry->second, *this};
}

std::optional<NodeView> GraphView::producer(int tensor) const {
  const int index = graph_.tensors[tensor]->producer;
  return index >= 0 ? std::optional(node(index)) : std::nullopt;
}

const Tensor& GraphView::tensor(int index) const {
  const auto [entry, added] = tensors_.try_emplace(index);
  if (added) entry->second = convert(*graph_.tensors[index]);
  return entry->second;
}

Result<const void*> GraphView::value(int tensor) const {
  ErrorSink sink;
  const void* data = graph_.constant(&graph_, tensor, &sink);
  if (data == nullptr) return sink.status(DEPUTY_FAILED).error();
  return data;
}

bool NodeView::has_static_shapes() const {
  const auto is_static = [&](int tensor) { return tensor == kAbsent || graph().has_static_shape(tensor); };
  return std::ranges::all_of(node().inputs, is_static) && std::ranges::all_of(node().outputs, is_static);
}

}  // namespace deputy::sdk
