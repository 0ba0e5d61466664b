#include "deputy/runtime/overlay.h"

#include <algorithm>
#include <cstring>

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

// The model outlives every program, so its addresses are not used again while one exists.
void Overlay::mark_constant(int tensor, bool follows_from_model) {
  abi_.tensor(tensor).flags |= DEPUTY_TENSOR_CONSTANT;
  abi_.tensor(tensor).identity = follows_from_model ? &graph_.tensors[tensor] : nullptr;
}

void Overlay::bind(int tensor, const void* data, size_t size) {
  buffers_[tensor].data = const_cast<void*>(data);
  buffers_[tensor].size = size;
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
  if (!value.empty()) std::memcpy(buffer(tensor).data, value.data(), value.size());
  return {};
}

Result<Shape> checked_shape(DeputyShape shape) {
  DEPUTY_REQUIRE(shape.rank == 0 || (shape.rank > 0 && shape.dims != nullptr), "a shape of rank {} without dimensions",
                 shape.rank);
  return Shape::checked(std::span(shape.dims, static_cast<size_t>(shape.rank)));
}

}  // namespace deputy
