#include "deputy/runtime/subgraph.h"

#include <algorithm>
#include <cstring>

#include "deputy/graph/strings.h"

namespace deputy {

Subgraph::Subgraph(Session& session, int index)
    : session_(session),
      index_(index),
      graph_(session.model->graphs[index]),
      inputs_(graph_, session.budget),
      device_buffers_(session) {}

Status Subgraph::resize(int tensor, const Shape& shape) {
  if (!DEPUTY_TRY(inputs_.resize(tensor, shape))) return {};
  current_ = nullptr;
  ++epoch_;
  return {};
}

Status Subgraph::set_strings(int tensor, Bytes bytes) {
  DEPUTY_TRY(Strings::parse(bytes, inputs_.all().at(tensor).shape.elements()));
  ++epoch_;
  return inputs_.assign(tensor, bytes);
}

Status Subgraph::prepare(Role role, const KnownValues& known) {
  is_called_ = role == Role::callee;
  if (current_ != nullptr && current_->planner().constants().known() == known) return {};
  current_ = nullptr;
  ++epoch_;
  DEPUTY_TRY(inputs_.fit_memory());
  const auto cached = std::ranges::find_if(plans_, [&](const Supervisor& plan) { return plan.fits(known); });
  if (cached != plans_.end()) {
    plans_.splice(plans_.begin(), plans_, cached);
  } else {
    while (!plans_.empty() && std::ssize(plans_) >= session_.plans_to_keep()) plans_.pop_back();
    std::list<Supervisor> fresh;
    DEPUTY_TRY(fresh.emplace_back(session_, index_, inputs_, known, kept_).prepare(role));
    plans_.splice(plans_.begin(), fresh);
  }
  DEPUTY_TRY(inputs_.fill_new_memory());
  current_ = &plans_.front();
  // Buffers that do not suit the new shapes may yet be replaced, so it is the invoke that tells of them.
  if (role == Role::entry) static_cast<void>(apply_bindings());
  return {};
}

Status Subgraph::bind(const PortName& port, const std::optional<TensorBuffer>& host,
                      const std::optional<DeviceBuffer>& device) {
  if (host) {
    const Tensor& tensor = graph_.tensors[port.tensor];
    DEPUTY_REQUIRE(
        bit_width(tensor.type) > 0 || (tensor.type == ElementType::string && port.direction == Direction::output),
        "{} is of type {}, which cannot be bound to a buffer", graph_.tensor_label(port.tensor), tensor.type);
    DEPUTY_REQUIRE(host->bytes().data() != nullptr, "the buffer is null");
  }
  const bool is_input = port.direction != Direction::output;
  if (is_input || std::ranges::count(graph_.inputs, port.tensor) == 0)
    DEPUTY_TRY(device_buffers_.bind(port.tensor, is_input, device));
  const auto is_same_side = [&](const auto& bound) {
    return bound.first.tensor == port.tensor && bound.first.direction == port.direction;
  };
  if (device) std::erase_if(host_buffers_, is_same_side);
  ++epoch_;
  if (!host) {
    host_buffers_.erase(port);
    return {};
  }
  host_buffers_.insert_or_assign(port, *host);
  const auto is_among = [&](const std::vector<int32_t>& tensors) {
    return std::ranges::count(tensors, port.tensor) > 0;
  };
  if (!inputs_.all().contains(port.tensor) && !is_among(graph_.outputs) && !is_among(kept_)) {
    kept_.push_back(port.tensor);
    drop_plans();
  }
  return {};
}

Status Subgraph::apply_bindings() {
  bindings_.clear();
  for (const auto& [port, buffer] : host_buffers_)
    bindings_.push_back({port.tensor, port.direction, buffer.bytes(), buffer.is_padded(), /*is_state=*/true});
  // An output that is a bound input must keep that value, though another output may overwrite the buffer.
  for (const int tensor : graph_.outputs) {
    if (!host_buffers_.contains({tensor, Direction::input}) || find_result(tensor) != nullptr) continue;
    const Memory& own = inputs_.memory(tensor);
    bindings_.push_back(
        {.tensor = tensor, .direction = Direction::output, .memory = {own.data(), own.size()}, .is_own = true});
  }
  device_buffers_.append_to(bindings_);
  ++epoch_;
  DEPUTY_TRY(current_->bind(bindings_));
  bound_at_ = epoch_;
  return {};
}

Status Subgraph::bind_for_caller(std::span<const Binding> bindings) {
  ++epoch_;
  is_called_ = true;
  return current_->bind(bindings);
}

Status Subgraph::invoke(Profile* profile) {
  DEPUTY_REQUIRE(current_ != nullptr, "tensors must be allocated before an invoke, and again after a resize");
  if (is_called_) DEPUTY_TRY(prepare(Role::entry));
  if (bound_at_ != epoch_) DEPUTY_TRY(apply_bindings());
  return current_->run({.devices = device_buffers_.empty() ? nullptr : &device_buffers_, .profile = profile});
}

const Plan* Subgraph::report() {
  if (current_ == nullptr) return nullptr;
  if (!is_called_ && bound_at_ != epoch_ && !current_->storage().is_running()) static_cast<void>(apply_bindings());
  return &current_->report();
}

TensorView Subgraph::view(int tensor) const {
  const auto bound = host_buffers_.lower_bound({tensor});
  return view_in(tensor, bound != host_buffers_.end() && bound->first.tensor == tensor ? &bound->second : nullptr);
}

const TensorBuffer* Subgraph::find_result(int tensor) const {
  const auto bound = host_buffers_.lower_bound({tensor, Direction::output});
  return bound != host_buffers_.end() && bound->first.tensor == tensor ? &bound->second : nullptr;
}

// An output that is not bound itself may be a variable that is, or another output.
TensorView Subgraph::view(const PortName& port) const {
  const auto bound = host_buffers_.find(port);
  if (bound != host_buffers_.end()) return view_in(port.tensor, &bound->second);
  return view_in(port.tensor, port.direction == Direction::output ? find_result(port.tensor) : nullptr);
}

TensorView Subgraph::view_in(int tensor, const TensorBuffer* bound) const {
  const Tensor& info = graph_.tensors[tensor];
  if (current_ == nullptr) return {&info, inputs_.all().contains(tensor) ? inputs_.all().at(tensor).shape : info.shape};
  const Planner& planner = current_->planner();
  TensorView view{&info, planner.overlay().tensor(tensor).shape, current_->storage().visible_bytes(tensor),
                  planner.is_dynamic()[tensor]};
  if (bound == nullptr || view.bytes.data() == nullptr || current_->storage().is_running()) return view;
  view.bytes =
      view.bytes.size() <= bound->bytes().size() ? bound->bytes().first(view.bytes.size()) : std::span<std::byte>();
  return view;
}

Status Subgraph::reset_variables() {
  DEPUTY_TRY(inputs_.reset_variables());
  for (const auto& [port, buffer] : host_buffers_) {
    if (port.direction != Direction::variable) continue;
    const Bytes zero = inputs_.memory(port.tensor).bytes();
    std::ranges::copy(zero.first(std::min(zero.size(), buffer.bytes().size())), buffer.bytes().begin());
  }
  return {};
}

Subgraph::OldPlans Subgraph::take_plans() {
  OldPlans old{std::move(plans_), is_called_ ? nullptr : current_};
  drop_plans();
  return old;
}

void Subgraph::replace(OldPlans& old) {
  session_.planning = {};
  if (old.allocated == nullptr || !prepare(Role::entry).ok()) return;
  current_->take_outputs_from(*old.allocated);
  ++epoch_;
}

void Subgraph::drop_plans() {
  current_ = nullptr;
  ++epoch_;
  plans_.clear();
}

}  // namespace deputy
