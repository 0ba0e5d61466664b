// A graph as the plugin interface shows it.
#pragma once

#include <functional>
#include <vector>

#include "deputy/abi/plugin.h"
#include "deputy/graph/graph.h"

namespace deputy {

// Structs together with the list of pointers to them that the interface wants.
template <class T>
class PointerList {
 public:
  PointerList() = default;
  explicit PointerList(std::vector<T> items) : items_(std::move(items)) {
    for (const T& item : items_) pointers_.push_back(&item);
  }
  PointerList(PointerList&&) noexcept = default;
  PointerList& operator=(PointerList&&) noexcept = default;

  size_t size() const { return items_.size(); }
  T& operator[](size_t index) { return items_[index]; }
  const T& operator[](size_t index) const { return items_[index]; }
  const T* const* pointers() const { return pointers_.data(); }

 private:
  std::vector<T> items_;
  std::vector<const T*> pointers_;
};

// Points into `graph` and `tensors`, which must stay where they are.
class AbiGraph : public DeputyGraph {
 public:
  using FindSubgraph = std::function<const DeputyGraph*(int index)>;

  AbiGraph(int graph_index, const Graph& graph, const std::vector<Tensor>& current_tensors, FindSubgraph find_subgraph);
  AbiGraph(const AbiGraph&) = delete;
  AbiGraph& operator=(const AbiGraph&) = delete;

  DeputyTensor& tensor(int tensor_index) { return tensors_[tensor_index]; }
  const DeputyTensor& tensor(int tensor_index) const { return tensors_[tensor_index]; }

  std::function<Result<const void*>(int tensor)> evaluate_constant;

 private:
  static const void* constant_for_plugin(const DeputyGraph* self, int32_t tensor, DeputyError* error);

  static const DeputyGraph* subgraph_for_plugin(const DeputyGraph* self, int32_t graph_index);

  FindSubgraph find_subgraph_;
  PointerList<DeputyTensor> tensors_;
  PointerList<DeputyAttribute> attributes_;
  PointerList<DeputyNode> nodes_;
};

}  // namespace deputy
