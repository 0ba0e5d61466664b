// What one plan adds to the immutable graph: each tensor's shape, whether it is constant, and where its value is.
#pragma once

#include <utility>

#include "deputy/runtime/host/abi_graph.h"
#include "deputy/runtime/host/budget.h"

namespace deputy {

// Keeps the C++ tensors, the graph that plugins see and the buffers of a run in step with each other.
class Overlay {
 public:
  Overlay(int index, const Graph& graph, Budget& budget, AbiGraph::FindSubgraph find_subgraph);

  const Graph& graph() const { return graph_; }
  Budget& budget() const { return budget_; }
  int index() const { return abi_.index; }  // of the graph
  AbiGraph& abi() { return abi_; }
  int tensor_count() const { return static_cast<int>(tensors_.size()); }
  bool contains(int tensor) const { return tensor >= 0 && tensor < tensor_count(); }
  const std::vector<Tensor>& tensors() const { return tensors_; }
  const Tensor& tensor(int index) const { return tensors_[index]; }
  int producer(int tensor) const { return abi_.tensor(tensor).producer; }

  // The nodes that stand for the graph, in the order in which they run: an inlined composite's in place of itself.
  const std::vector<int32_t>& order() const { return order_; }
  int position(int node) const { return positions_[node]; }  // in that order
  std::vector<int32_t> in_order(std::span<const int32_t> nodes) const;
  void keep_whole(std::span<const int32_t> composites);

  bool has_shape(int tensor) const { return abi_.tensor(tensor).shape.rank >= 0; }
  bool has_shapes(std::span<const int32_t> tensors) const;
  bool has_shapes(const Node& node) const { return has_shapes(node.inputs) && has_shapes(node.outputs); }
  void set_shape(int tensor, const Shape& shape);
  void forget_shape(int tensor);

  bool is_constant(int tensor) const { return (abi_.tensor(tensor).flags & DEPUTY_TENSOR_CONSTANT) != 0; }
  const void* identity(int tensor) const { return abi_.tensor(tensor).identity; }  // null if it depends on shapes
  void mark_constant(int tensor, const void* identity);
  void set_data(int tensor, Bytes value) { tensors_[tensor].data = value; }  // as if the file had stored it

  const DeputyBuffer& buffer(int tensor) const { return buffers_[tensor]; }
  const DeputyBuffer* const* buffers() const { return buffers_.pointers(); }
  void bind(int tensor, const void* data, size_t size) {  // to memory that lives elsewhere
    buffers_[tensor].data = const_cast<void*>(data);
    buffers_[tensor].size = size;
  }
  Status allocate(int tensor, size_t size);  // memory of its own, which is reused if large enough
  Memory& own_memory(int tensor) { return memory_[tensor]; }
  void release(int tensor);
  DeputyBuffer exchange(int tensor, const DeputyBuffer& buffer) { return std::exchange(buffers_[tensor], buffer); }

  Bytes bytes(int tensor) const { return {static_cast<const std::byte*>(buffer(tensor).data), buffer(tensor).size}; }

  // Writes a value. A tensor without a shape takes this one; one that has a shape must have this one.
  Status assign(int tensor, const Shape& shape, Bytes value);

 private:
  const Graph& graph_;
  Budget& budget_;
  std::vector<Tensor> tensors_;
  AbiGraph abi_;
  PointerList<DeputyBuffer> buffers_;
  std::vector<Memory> memory_;
  std::vector<int32_t> order_;
  std::vector<int> positions_;
};

// A shape that a plugin hands in.
Result<Shape> checked_shape(DeputyShape shape);

}  // namespace deputy
