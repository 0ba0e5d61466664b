#include "deputy/graph/check.h"

#include <algorithm>
#include <cmath>

namespace deputy {
namespace {

Status check_index(const Graph& graph, int tensor) {
  DEPUTY_REQUIRE(tensor >= 0 && tensor < std::ssize(graph.tensors), "tensor {} does not exist: the graph has {}",
                 tensor, count_of(graph.tensors.size(), "tensor"));
  return {};
}

Status check_stored(const Graph& graph, int tensor) {
  DEPUTY_TRY(check_index(graph, tensor));
  DEPUTY_REQUIRE(graph.tensors[tensor].data && std::ranges::count(graph.inputs, tensor) == 0, "{} is not a constant",
                 graph.tensor_label(tensor));
  return {};
}

Status check_quantization(const Graph& graph, const Tensor& tensor) {
  const Quantization& quantization = tensor.quantization;
  DEPUTY_REQUIRE(quantization.zero_points.size() == quantization.scales.size(), "has {} but {}",
                 count_of(quantization.scales.size(), "scale"),
                 count_of(quantization.zero_points.size(), "zero point"));
  for (const float scale : quantization.scales) {
    DEPUTY_REQUIRE(std::isfinite(scale) && scale >= 0, "has the quantization scale {}", scale);
  }
  if (quantization.per_channel()) {
    const int axis = quantization.axis;
    DEPUTY_REQUIRE(axis >= 0 && axis < tensor.shape.rank(), "is quantized along axis {}, but its shape is {}", axis,
                   tensor.shape);
    DEPUTY_REQUIRE(tensor.shape[axis] == std::ssize(quantization.scales), "has {} scales for axis {} of shape {}",
                   quantization.scales.size(), axis, tensor.shape);
  }
  if (const auto& blocks = quantization.blocks) {
    DEPUTY_TRY(check_stored(graph, blocks->scales).within("its scales"));
    if (blocks->zero_points != kAbsent) DEPUTY_TRY(check_stored(graph, blocks->zero_points).within("its zero points"));
    const bool has_sizes = std::ranges::all_of(blocks->shape, [](int32_t size) { return size > 0; });
    DEPUTY_REQUIRE(blocks->shape.empty() || (has_sizes && std::ssize(blocks->shape) == tensor.shape.rank()),
                   "has the block_shape [{}], but needs a positive size for each axis of {}", join(blocks->shape),
                   tensor.shape);
  }
  return {};
}

Status check_tensor(const Graph& graph, const Tensor& tensor) {
  DEPUTY_REQUIRE(is_known(tensor.type), "has the unknown element type {}", static_cast<int>(tensor.type));
  DEPUTY_TRY(Shape::checked(tensor.shape.dims()));
  if (tensor.data && !tensor.sparsity && bit_width(tensor.type) > 0) {
    DEPUTY_REQUIRE(tensor.data->size() >= tensor.byte_size(), "{} needs {} bytes, but its buffer has {}",
                   type_and_shape(tensor), tensor.byte_size(), tensor.data->size());
  }
  DEPUTY_REQUIRE(!(tensor.data && tensor.is_variable), "is both a constant and a variable");
  return check_quantization(graph, tensor);
}

// Follows the nodes in order, noting where each tensor's value comes from.
class DataflowCheck {
 public:
  explicit DataflowCheck(const Graph& graph) : graph_(graph), writer_(graph.tensors.size(), kNobody) {}

  Status run() {
    for (size_t t = 0; t < graph_.tensors.size(); ++t) {
      if (graph_.tensors[t].data || graph_.tensors[t].is_variable) writer_[t] = kGiven;
    }
    for (const int tensor : graph_.inputs) {
      DEPUTY_TRY(check_index(graph_, tensor).within("graph input"));
      writer_[tensor] = kGiven;
    }
    for (int n = 0; n < std::ssize(graph_.nodes); ++n) {
      if (Status status = note_outputs(n); !status.ok()) return status.error().within(graph_.node_label(n));
    }
    for (int n = 0; n < std::ssize(graph_.nodes); ++n) {
      if (Status status = check_inputs(n); !status.ok()) return status.error().within(graph_.node_label(n));
    }
    for (const int tensor : graph_.outputs) DEPUTY_TRY(check_read(tensor).within("graph output"));
    return {};
  }

 private:
  static constexpr int kNobody = -2;
  static constexpr int kGiven = -1;

  Status note_outputs(int n) {
    for (const int tensor : graph_.nodes[n].intermediates) DEPUTY_TRY(check_index(graph_, tensor));
    for (const int tensor : graph_.nodes[n].outputs) {
      DEPUTY_TRY(check_index(graph_, tensor));
      DEPUTY_REQUIRE(writer_[tensor] != kGiven, "writes {}, which is a constant, a variable or an input of the graph",
                     graph_.tensor_label(tensor));
      DEPUTY_REQUIRE(writer_[tensor] == kNobody, "writes {}, and so does {}", graph_.tensor_label(tensor),
                     graph_.node_label(writer_[tensor]));
      writer_[tensor] = n;
    }
    return {};
  }

  Status check_inputs(int n) const {
    for (const int tensor : graph_.nodes[n].inputs) {
      if (tensor == kAbsent) continue;
      DEPUTY_TRY(check_read(tensor));
      DEPUTY_REQUIRE(writer_[tensor] < n, "reads {} before {} writes it: the graph has a cycle or is out of order",
                     graph_.tensor_label(tensor), graph_.node_label(writer_[tensor]));
    }
    return {};
  }

  Status check_read(int tensor) const {
    DEPUTY_TRY(check_index(graph_, tensor));
    // The file cannot tell an empty constant from a tensor without a value.
    DEPUTY_REQUIRE(writer_[tensor] != kNobody || graph_.tensors[tensor].shape.elements() == 0,
                   "{} has no value: it is no constant and no input, and no node writes it",
                   graph_.tensor_label(tensor));
    return {};
  }

  const Graph& graph_;
  std::vector<int> writer_;
};

Status check_graph(const Graph& graph) {
  for (int t = 0; t < std::ssize(graph.tensors); ++t) {
    Status status = check_tensor(graph, graph.tensors[t]);
    if (!status.ok()) return status.error().within(graph.tensor_label(t));
  }
  for (int n = 0; n < std::ssize(graph.nodes); ++n) {
    const Node& node = graph.nodes[n];
    DEPUTY_REQUIRE(!to_string(node.code).empty(), "node {}: operator code {} is unknown to Deputy " DEPUTY_VERSION, n,
                   static_cast<int>(node.code));
    DEPUTY_REQUIRE(!node.op_name().empty(), "node {}: a custom operator without a name", n);
  }
  return DataflowCheck(graph).run();
}

Status check_signature(const Model& model, const Signature& signature) {
  DEPUTY_REQUIRE(signature.graph >= 0 && signature.graph < std::ssize(model.graphs), "subgraph {} does not exist",
                 signature.graph);
  for (const auto* ports : {&signature.inputs, &signature.outputs}) {
    for (const auto& port : *ports) DEPUTY_TRY(check_index(model.graphs[signature.graph], port.tensor));
  }
  return {};
}

}  // namespace

Status check_structure(const Model& model) {
  DEPUTY_REQUIRE(!model.graphs.empty(), "the model has no subgraph");
  for (size_t g = 0; g < model.graphs.size(); ++g) {
    Status status = check_graph(model.graphs[g]);
    if (!status.ok()) return g == 0 ? status.error() : status.error().within(format("subgraph {}", g));
  }
  for (const Signature& signature : model.signatures) {
    DEPUTY_TRY(check_signature(model, signature).within("signature '{}'", signature.key));
  }
  return {};
}

}  // namespace deputy
