#include "deputy/graph/graph.h"

#include <algorithm>

namespace deputy {

void BlockQuantization::set_shape(std::vector<int32_t> sizes) {
  shape = std::move(sizes);
  if (shape.empty()) return;
  const bool is_in_one_row = std::all_of(shape.begin(), shape.end() - 1, [](int32_t size) { return size == 1; });
  block_size = is_in_one_row ? shape.back() : 0;
}

std::string type_and_shape(const Tensor& tensor) { return format("{}{}", tensor.type, tensor.shape); }

const AttributeValue* Attributes::find(std::string_view name) const {
  for (const Attribute& field : fields) {
    if (field.name == name) return &field.value;
  }
  return nullptr;
}

std::string Graph::node_label(int node) const {
  if (node < first_inlined()) return format("node {} ({})", node, nodes[node].op_name());
  const InlinedNode& origin = inlined[node - first_inlined()];
  return format("{}: subgraph {}: node {} ({})", node_label(origin.composite), origin.graph, origin.node,
                nodes[node].op_name());
}

std::string Graph::tensor_label(int tensor) const {
  const std::string& tensor_name = tensors[tensor].name;
  return tensor_name.empty() ? format("tensor {}", tensor) : format("tensor {} ('{}')", tensor, tensor_name);
}

Result<Bytes> Model::keep(Bytes bytes) {
  return buffers.emplace_back(std::make_shared<AlignedBuffer>(DEPUTY_TRY(AlignedBuffer::copy_of(bytes))))->bytes();
}

}  // namespace deputy
