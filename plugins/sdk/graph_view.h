// The host's graph as C++ values.
#pragma once

#include <unordered_map>

#include "deputy/abi/plugin.h"
#include "deputy/ops/definition.h"

namespace deputy::sdk {

class NodeView;

// Converts the nodes and tensors that are asked for, and keeps them until the call that it serves returns.
class GraphView final : public ops::TensorSource {
 public:
  explicit GraphView(const DeputyGraph& graph) : graph_(graph) {}

  NodeView node(int index) const;
  std::optional<NodeView> producer(int tensor) const;  // none for an input or a stored constant
  const Tensor& tensor(int index) const override;

  bool has_static_shape(int tensor) const { return graph_.tensors[tensor]->shape.rank >= 0; }
  bool has_value(int tensor) const override { return (graph_.tensors[tensor]->flags & DEPUTY_TENSOR_CONSTANT) != 0; }
  Result<const void*> value(int tensor) const override;
  const void* identity(int tensor) const { return graph_.tensors[tensor]->identity; }  // see DeputyTensor

  // Null if there is none. Wrap it in a GraphView of its own.
  const DeputyGraph* subgraph(int index) const { return graph_.subgraph(&graph_, index); }

  const DeputyGraph& raw() const { return graph_; }

 private:
  const DeputyGraph& graph_;
  mutable std::unordered_map<int, Node> nodes_;
  mutable std::unordered_map<int, Tensor> tensors_;
};

// A node with its operands: node[0] is its first input, node.values<float>(1) its constant weights.
class NodeView : public ops::Operands {
 public:
  NodeView(int index, const Node& node, const GraphView& graph) : Operands(node, graph), index_(index) {}

  int index() const { return index_; }
  const GraphView& graph() const { return static_cast<const GraphView&>(source()); }

  template <class Op>
  bool is() const {
    return Op::id.matches(node());
  }

  // The typed attributes.
  template <class Op>
  Result<Op> as() const {
    DEPUTY_REQUIRE(is<Op>(), "{} is not supported", node().op_name());
    return ops::decode<Op>(node());
  }

  // False only for a backend that declared dynamic shapes. The shapes that are unknown then read as scalars.
  bool has_static_shapes() const;

 private:
  int index_;
};

inline Shape shape_from_abi(DeputyShape shape) {
  return shape.rank < 0 ? Shape() : Shape(std::span(shape.dims, static_cast<size_t>(shape.rank)));
}

}  // namespace deputy::sdk
