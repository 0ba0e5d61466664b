#include "deputy/runtime/storage/inputs.h"

#include <algorithm>
#include <cstring>

namespace deputy {

Inputs::Inputs(const Graph& graph, Budget& budget) : graph_(graph), budget_(budget) {
  const auto add = [&](int tensor) { slots_.try_emplace(tensor, Slot{graph.tensors[tensor].shape, Memory(budget)}); };
  std::ranges::for_each(graph.inputs, add);
  for (int tensor = 0; tensor < std::ssize(graph.tensors); ++tensor) {
    if (graph.tensors[tensor].is_variable) add(tensor);
  }
}

Result<bool> Inputs::resize(int tensor, const Shape& shape) {
  Slot& slot = slots_.at(tensor);
  if (slot.shape == shape) return false;
  const Quantization& quantization = graph_.tensors[tensor].quantization;
  DEPUTY_REQUIRE(!quantization.per_channel() && !quantization.blocks,
                 "{} cannot be resized: its scales follow its shape", graph_.tensor_label(tensor));
  slot.shape = DEPUTY_TRY(Shape::checked(shape.dims()));
  if (!has_fixed_size(graph_.tensors[tensor])) DEPUTY_TRY(slot.memory.resize(0));
  return true;
}

Status Inputs::assign(int tensor, Bytes value) {
  Slot& slot = slots_.at(tensor);
  DEPUTY_TRY(slot.memory.assign(value));
  slot.awaits_value = false;
  return {};
}

Status Inputs::fit_memory() {
  for (auto& [tensor, slot] : slots_) {
    if (const Status status = fit_memory(tensor, slot); !status.ok())
      return status.error().within(graph_.tensor_label(tensor));
  }
  return {};
}

Status Inputs::fit_memory(int tensor, Slot& slot) {
  const Tensor sized{.type = graph_.tensors[tensor].type, .shape = slot.shape};
  DEPUTY_TRY(budget_.check_tensor(sized));
  const bool fits = !has_fixed_size(sized) || slot.memory.size() == size_of_value(sized);
  if (slot.memory.data() != nullptr && fits) return {};
  DEPUTY_TRY(slot.memory.resize(size_of_value(sized), AlignedBuffer::Paging::on_demand));  // a binding may replace it
  slot.awaits_value = graph_.tensors[tensor].is_variable || graph_.tensors[tensor].data;
  return {};
}

Status Inputs::fill_new_memory() {
  for (auto& [tensor, slot] : slots_) {
    if (slot.awaits_value) DEPUTY_TRY(initialize(tensor, slot));
  }
  return {};
}

Status Inputs::reset_variables() {
  for (auto& [tensor, slot] : slots_) {
    if (graph_.tensors[tensor].is_variable && slot.memory.data() != nullptr) DEPUTY_TRY(initialize(tensor, slot));
  }
  return {};
}

// With the value that the file gives an input; else with zero, which for an int8 variable is its zero point.
Status Inputs::initialize(int index, Slot& slot) {
  const Tensor& tensor = graph_.tensors[index];
  slot.awaits_value = false;
  if (tensor.data && !tensor.sparsity && tensor.data->size() == slot.memory.size())
    return slot.memory.assign(*tensor.data);
  const bool has_zero_point = tensor.type == ElementType::int8 && !tensor.quantization.empty();
  std::memset(slot.memory.data(), has_zero_point ? tensor.quantization.zero_point() : 0, slot.memory.size());
  return {};
}

}  // namespace deputy
