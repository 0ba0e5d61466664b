#include "deputy/runtime/execute/call.h"

#include <algorithm>

namespace deputy {

Call::Call(Subgraph& callee)
    : callee_(&callee),
      shapes_(graph().inputs.size()),
      is_constant_(shapes_.size()),
      ports_(shapes_.size() + graph().outputs.size()) {
  bindings_.reserve(ports_.size());
}

void Call::set(size_t port, const std::optional<Binding>& binding) {
  if (ports_[port] == binding) return;
  ports_[port] = binding;
  bound_at_.reset();
}

void Call::pass_constant(size_t argument, KnownValue value) {
  value.tensor = graph().inputs[argument];
  known_.push_back(std::move(value));
  is_constant_[argument] = true;
}

void Call::pass(size_t argument, const Shape& shape, Bytes value, bool is_padded) {
  if (shapes_[argument] != shape) {
    shapes_[argument] = shape;
    prepared_at_.reset();
    bound_at_.reset();
  }
  if (is_constant_[argument]) return;
  // An input that no output overlaps is never written.
  const std::span memory(const_cast<std::byte*>(value.data()), value.size());
  set(argument, Binding{graph().inputs[argument], Direction::input, memory, is_padded});
}

void Call::receive(size_t result, std::span<std::byte> memory, bool is_state) {
  set(shapes_.size() + result, Binding{graph().outputs[result], Direction::output, memory, true, is_state});
}

void Call::receive(size_t result, Memory& sink) {
  set(shapes_.size() + result,
      Binding{.tensor = graph().outputs[result], .direction = Direction::output, .sink = &sink});
}

void Call::ignore(size_t result) { set(shapes_.size() + result, std::nullopt); }

Status Call::prepare() {
  if (prepared_at_ == callee_->epoch()) return {};
  for (size_t i = 0; i < shapes_.size(); ++i) DEPUTY_TRY(within(callee_->resize(graph().inputs[i], shapes_[i])));
  DEPUTY_TRY(within(callee_->prepare(Role::callee, known_)));
  prepared_at_ = callee_->epoch();
  return {};
}

Status Call::bind() {
  if (bound_at_ == callee_->epoch()) return {};
  DEPUTY_TRY(prepare());
  bindings_.clear();
  for (const std::optional<Binding>& port : ports_) {
    if (port) bindings_.push_back(*port);
  }
  DEPUTY_TRY(within(callee_->bind_for_caller(bindings_)));
  prepared_at_ = bound_at_ = callee_->epoch();
  return {};
}

Status Call::run() {
  DEPUTY_TRY(bind());
  return within(callee_->run_for_caller());
}

std::optional<Shape> Call::fixed_shape(size_t result) const {
  const bool is_dynamic = callee_->supervisor()->planner().is_dynamic()[graph().outputs[result]];
  return is_dynamic ? std::nullopt : std::optional(result_shape(result));
}

// A result that is an argument is where the caller has it, and any other in the subgraph's own memory.
Bytes Call::result_bytes(size_t result) const {
  const int tensor = graph().outputs[result];
  for (size_t i = 0; overlay().producer(tensor) < 0 && i < shapes_.size(); ++i) {
    if (ports_[i] && ports_[i]->tensor == tensor && !graph().tensors[tensor].is_variable) return ports_[i]->memory;
  }
  return callee_->supervisor()->storage().visible_bytes(tensor);
}

std::vector<std::optional<size_t>> Call::origins() const {
  const std::unordered_map<int, int> made_from = callee_->supervisor()->origins();
  std::unordered_map<int, size_t> argument_of;
  for (const int input : graph().inputs) argument_of.emplace(input, argument_of.size());
  std::vector<std::optional<size_t>> origins;
  for (const int output : graph().outputs) {
    const auto argument = argument_of.find(made_from.contains(output) ? made_from.at(output) : output);
    origins.push_back(argument != argument_of.end() ? std::optional(argument->second) : std::nullopt);
  }
  return origins;
}

}  // namespace deputy
