#include "deputy/runtime/host/overlay.h"

#include <algorithm>
#include <cstring>
#include <map>

namespace deputy {

static_assert(AlignedBuffer::kAlignment == DEPUTY_BUFFER_ALIGNMENT);

Overlay::Overlay(int index, const Graph& graph, Budget& budget, AbiGraph::FindSubgraph find_subgraph)
    : graph_(graph),
      budget_(budget),
      tensors_(graph.tensors),
      abi_(index, graph, tensors_, std::move(find_subgraph)),
      buffers_(std::vector(tensors_.size(), DeputyBuffer{sizeof(DeputyBuffer), DEPUTY_MEMORY_HOST})) {
  memory_.reserve(tensors_.size());
  for (int t = 0; t < tensor_count(); ++t) {
    buffers_[t].shape = abi_.tensor(t).shape;
    memory_.emplace_back(budget);
  }
  keep_whole({});
}

void Overlay::keep_whole(std::span<const int32_t> composites) {
  std::map<int32_t, std::vector<int32_t>> parts;
  for (int node = graph_.first_inlined(); node < std::ssize(graph_.nodes); ++node)
    parts[graph_.inlined[node - graph_.first_inlined()].composite].push_back(node);
  for (const int composite : composites) parts.erase(composite);

  order_.clear();
  positions_.assign(graph_.nodes.size(), -1);
  const auto add = [&](const auto& self, int node) -> void {
    if (const auto inlined = parts.find(node); inlined != parts.end()) {
      for (const int part : inlined->second) self(self, part);
      return;
    }
    positions_[node] = static_cast<int>(order_.size());
    order_.push_back(node);
    for (const int tensor : graph_.nodes[node].outputs) abi_.tensor(tensor).producer = node;
  };
  for (int node = 0; node < graph_.first_inlined(); ++node) add(add, node);
}

std::vector<int32_t> Overlay::in_order(std::span<const int32_t> nodes) const {
  std::vector<int32_t> sorted(nodes.begin(), nodes.end());
  std::ranges::sort(sorted, {}, [&](int node) { return position(node); });
  return sorted;
}

bool Overlay::has_shapes(std::span<const int32_t> tensors) const {
  return std::ranges::all_of(tensors, [&](int tensor) { return tensor == kAbsent || has_shape(tensor); });
}

void Overlay::set_shape(int tensor, const Shape& shape) {
  tensors_[tensor].shape = shape;
  abi_.tensor(tensor).shape.rank = buffers_[tensor].shape.rank = shape.rank();
}

void Overlay::forget_shape(int tensor) {
  abi_.tensor(tensor).shape.rank = buffers_[tensor].shape.rank = -1;
  bind(tensor, nullptr, 0);
}

void Overlay::mark_constant(int tensor, const void* identity) {
  abi_.tensor(tensor).flags |= DEPUTY_TENSOR_CONSTANT;
  abi_.tensor(tensor).identity = identity;
}

Status Overlay::allocate(int tensor, size_t size) {
  Status status = budget_.check_tensor(tensors_[tensor]);
  if (status.ok()) status = memory_[tensor].resize(size);
  if (!status.ok()) return status.error().within(graph_.tensor_label(tensor));
  bind(tensor, memory_[tensor].data(), size);
  return {};
}

void Overlay::release(int tensor) {
  memory_[tensor].release();
  bind(tensor, nullptr, 0);
}

Status Overlay::assign(int tensor, const Shape& shape, Bytes value) {
  if (!has_shape(tensor)) {
    set_shape(tensor, shape);
    DEPUTY_TRY(allocate(tensor, value.size()));
  }
  DEPUTY_REQUIRE(tensors_[tensor].shape == shape && buffer(tensor).size == value.size(),
                 "{} has shape {}, but its value has {}", graph_.tensor_label(tensor), tensors_[tensor].shape, shape);
  if (!value.empty() && value.data() != buffer(tensor).data)
    std::memcpy(buffer(tensor).data, value.data(), value.size());
  return {};
}

Result<Shape> checked_shape(DeputyShape shape) {
  DEPUTY_REQUIRE(shape.rank == 0 || (shape.rank > 0 && shape.dims != nullptr), "a shape of rank {} without dimensions",
                 shape.rank);
  return Shape::checked(std::span(shape.dims, static_cast<size_t>(shape.rank)));
}

}  // namespace deputy
