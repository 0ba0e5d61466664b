#include "deputy/runtime/host/abi_graph.h"

#include "deputy/base/abi_errors.h"
#include "deputy/base/immortal.h"

namespace deputy {
namespace {

DeputyAttribute convert(const Attribute& attribute) {
  const auto make = [&](int32_t kind, size_t count, const void* values) {
    return DeputyAttribute{sizeof(DeputyAttribute), attribute.name.c_str(), kind, count, values};
  };
  const AttributeValue* value = &attribute.value;
  if (const auto* integer = std::get_if<int64_t>(value)) return make(DEPUTY_ATTRIBUTE_INT, 1, integer);
  if (const auto* real = std::get_if<float>(value)) return make(DEPUTY_ATTRIBUTE_FLOAT, 1, real);
  if (const auto* text = std::get_if<std::string>(value))
    return make(DEPUTY_ATTRIBUTE_STRING, text->size(), text->c_str());
  if (const auto* list = std::get_if<std::vector<int64_t>>(value))
    return make(DEPUTY_ATTRIBUTE_INTS, list->size(), list->data());
  const auto& reals = std::get<std::vector<float>>(*value);
  return make(DEPUTY_ATTRIBUTE_FLOATS, reals.size(), reals.data());
}

DeputyTensor convert(const Tensor& tensor) {
  const BlockQuantization& no_blocks = immortal([] { return BlockQuantization(); });
  const BlockQuantization& blocks = tensor.quantization.blocks ? *tensor.quantization.blocks : no_blocks;
  return {.struct_size = sizeof(DeputyTensor),
          .name = tensor.name.c_str(),
          .type = static_cast<int32_t>(tensor.type),
          .flags = (tensor.is_variable ? uint32_t{DEPUTY_TENSOR_VARIABLE} : 0) |
                   (tensor.quantization.custom ? uint32_t{DEPUTY_TENSOR_CUSTOM_QUANTIZATION} : 0),
          .shape = {tensor.shape.rank(), tensor.shape.begin()},
          .scale_count = tensor.quantization.scales.size(),
          .scales = tensor.quantization.scales.data(),
          .zero_points = tensor.quantization.zero_points.data(),
          .quantized_axis = tensor.quantization.axis,
          .block_scales = blocks.scales,
          .block_zero_points = blocks.zero_points,
          .block_size = blocks.block_size,
          .block_axis_count = blocks.axes ? blocks.axes->size() : 0,
          .block_axes = blocks.axes ? blocks.axes->data() : nullptr,
          .producer = -1};
}

DeputyNode convert(const Node& node, const DeputyAttribute* const* attributes) {
  return {.struct_size = sizeof(DeputyNode),
          .op = node.op_name().data(),
          .code = static_cast<int32_t>(node.code),
          .version = node.version,
          .input_count = node.inputs.size(),
          .inputs = node.inputs.data(),
          .output_count = node.outputs.size(),
          .outputs = node.outputs.data(),
          .intermediate_count = node.intermediates.size(),
          .intermediates = node.intermediates.data(),
          .attribute_table = node.attributes.table.c_str(),
          .attribute_count = node.attributes.fields.size(),
          .attributes = attributes,
          .custom_options_size = node.custom_options.size(),
          .custom_options = node.custom_options.data()};
}

}  // namespace

AbiGraph::AbiGraph(int graph_index, const Graph& graph, const std::vector<Tensor>& current_tensors,
                   FindSubgraph find_subgraph)
    : DeputyGraph{}, find_subgraph_(std::move(find_subgraph)) {
  std::vector<DeputyTensor> all_tensors;
  all_tensors.reserve(current_tensors.size());
  for (const Tensor& tensor : current_tensors) all_tensors.push_back(convert(tensor));
  tensors_ = PointerList(std::move(all_tensors));

  std::vector<DeputyAttribute> all_attributes;
  for (const Node& node : graph.nodes) {
    for (const Attribute& attribute : node.attributes.fields) all_attributes.push_back(convert(attribute));
  }
  attributes_ = PointerList(std::move(all_attributes));

  std::vector<DeputyNode> all_nodes;
  const DeputyAttribute* const* attributes = attributes_.pointers();
  for (const Node& node : graph.nodes) {
    for (const int output : node.outputs) tensors_[output].producer = static_cast<int32_t>(all_nodes.size());
    all_nodes.push_back(convert(node, attributes));
    attributes += node.attributes.fields.size();
  }
  nodes_ = PointerList(std::move(all_nodes));

  static_cast<DeputyGraph&>(*this) = {.struct_size = sizeof(DeputyGraph),
                                      .index = graph_index,
                                      .tensor_count = tensors_.size(),
                                      .tensors = tensors_.pointers(),
                                      .node_count = nodes_.size(),
                                      .nodes = nodes_.pointers(),
                                      .input_count = graph.inputs.size(),
                                      .inputs = graph.inputs.data(),
                                      .output_count = graph.outputs.size(),
                                      .outputs = graph.outputs.data(),
                                      .constant = constant_for_plugin,
                                      .subgraph = subgraph_for_plugin};
}

const DeputyGraph* AbiGraph::subgraph_for_plugin(const DeputyGraph* self, int32_t graph_index) {
  return static_cast<const AbiGraph*>(self)->find_subgraph_(graph_index);
}

const void* AbiGraph::constant_for_plugin(const DeputyGraph* self, int32_t tensor, DeputyError* error) {
  const void* value = nullptr;
  answer_across(error, [&]() -> Status {
    const auto& evaluate = static_cast<const AbiGraph*>(self)->evaluate_constant;
    DEPUTY_REQUIRE(evaluate != nullptr, "the constants of another subgraph cannot be read");
    value = DEPUTY_TRY(evaluate(tensor));
    return {};
  });
  return value;
}

}  // namespace deputy
