#include "deputy/runtime/subgraph.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "deputy/graph/strings.h"

namespace deputy {

Subgraph::Subgraph(Session& session, int index)
    : session_(session), index_(index), graph_(session.model->graphs[index]), bindings_(session) {
  const auto own = [&](int tensor) {
    own_.try_emplace(tensor, OwnTensor{graph_.tensors[tensor].shape, Memory(session.budget)});
  };
  std::ranges::for_each(graph_.inputs, own);
  for (int tensor = 0; tensor < std::ssize(graph_.tensors); ++tensor) {
    if (graph_.tensors[tensor].is_variable) own(tensor);
  }
}

Status Subgraph::resize(int tensor, const Shape& shape) {
  OwnTensor& own = own_.at(tensor);
  if (own.shape == shape) return {};
  const Quantization& quantization = graph_.tensors[tensor].quantization;
  DEPUTY_REQUIRE(!quantization.per_channel() && !quantization.blocks,
                 "{} cannot be resized: its scales follow its shape", graph_.tensor_label(tensor));
  own.shape = DEPUTY_TRY(Shape::checked(shape.dims()));
  if (!has_fixed_size(graph_.tensors[tensor])) DEPUTY_TRY(own.memory.resize(0));
  current_ = nullptr;
  return {};
}

Status Subgraph::feed(int tensor, const Shape& shape, Bytes bytes) {
  if (graph_.tensors[tensor].type == ElementType::string) DEPUTY_TRY(Strings::parse(bytes, shape.elements()));
  DEPUTY_TRY(resize(tensor, shape));
  Memory& memory = own_.at(tensor).memory;
  DEPUTY_TRY(memory.assign(bytes));
  own_.at(tensor).awaits_value = false;
  if (current_ != nullptr) current_->overlay().bind(tensor, memory.data(), memory.size());
  return {};
}

Status Subgraph::fit_memory(int tensor, OwnTensor& own) {
  const Tensor sized{.type = graph_.tensors[tensor].type, .shape = own.shape};
  DEPUTY_TRY(session_.budget.check_tensor(sized));
  if (own.memory.data() != nullptr && (!has_fixed_size(sized) || own.memory.size() == size_of_value(sized))) return {};
  DEPUTY_TRY(own.memory.resize(size_of_value(sized)));
  own.awaits_value = graph_.tensors[tensor].is_variable || graph_.tensors[tensor].data;
  return {};
}

// With the value that the file gives an input; else with zero, which for an int8 variable is its zero point.
Status Subgraph::initialize(int index, OwnTensor& own) {
  const Tensor& tensor = graph_.tensors[index];
  own.awaits_value = false;
  if (tensor.data && !tensor.sparsity && tensor.data->size() == own.memory.size())
    return own.memory.assign(*tensor.data);
  const bool has_zero_point = tensor.type == ElementType::int8 && !tensor.quantization.empty();
  std::memset(own.memory.data(), has_zero_point ? tensor.quantization.zero_point() : 0, own.memory.size());
  return {};
}

bool Subgraph::fits(const Execution& execution) const {
  return std::ranges::all_of(
      own_, [&](const auto& own) { return execution.overlay().tensor(own.first).shape == own.second.shape; });
}

void Subgraph::bind(Execution& execution) const {
  for (const auto& [tensor, own] : own_) {
    execution.overlay().set_shape(tensor, own.shape);
    execution.overlay().bind(tensor, own.memory.data(), own.memory.size());
  }
}

Status Subgraph::prepare(Role role) {
  if (current_ != nullptr) return {};
  for (auto& [tensor, own] : own_) {
    if (const Status status = fit_memory(tensor, own); !status.ok())
      return status.error().within(graph_.tensor_label(tensor));
  }
  const auto cached = std::ranges::find_if(plans_, [&](const Execution& plan) { return fits(plan); });
  if (cached != plans_.end()) {
    plans_.splice(plans_.begin(), plans_, cached);
    bind(plans_.front());
  } else {
    while (!plans_.empty() && std::ssize(plans_) >= session_.plans_to_keep()) plans_.pop_back();
    std::list<Execution> fresh;
    bind(fresh.emplace_back(session_, index_));
    DEPUTY_TRY(fresh.front().prepare(role));
    plans_.splice(plans_.begin(), fresh);
  }
  for (auto& [tensor, own] : own_) {
    if (own.awaits_value) DEPUTY_TRY(initialize(tensor, own));
  }
  current_ = &plans_.front();
  return {};
}

Status Subgraph::run(Profile* profile) {
  DEPUTY_REQUIRE(current_ != nullptr, "tensors must be allocated before an invoke, and again after a resize");
  return current_->run(bindings_, profile);
}

TensorView Subgraph::view(int tensor) const {
  const Tensor& info = graph_.tensors[tensor];
  if (current_ == nullptr) return {&info, own_.contains(tensor) ? own_.at(tensor).shape : info.shape};
  const DeputyBuffer& buffer = current_->overlay().buffer(tensor);
  return {&info,
          current_->overlay().tensor(tensor).shape,
          {static_cast<std::byte*>(buffer.data), buffer.size},
          !current_->is_static(tensor)};
}

Status Subgraph::reset_variables() {
  for (auto& [tensor, own] : own_) {
    if (graph_.tensors[tensor].is_variable && own.memory.data() != nullptr) DEPUTY_TRY(initialize(tensor, own));
  }
  return {};
}

void Subgraph::drop_plans() {
  current_ = nullptr;
  plans_.clear();
}

}  // namespace deputy
