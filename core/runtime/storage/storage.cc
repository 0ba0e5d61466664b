#include "deputy/runtime/storage/storage.h"

#include <algorithm>
#include <cstring>

namespace deputy {
namespace {

// A subgraph has a layout for each way in which its callers' buffers overlap.
constexpr size_t kMostLayouts = 8;

constexpr uint8_t kEnters = 1, kLeaves = 2, kOnDevice = 4;

std::span<std::byte> span_of(const Memory& memory) { return {memory.data(), memory.size()}; }

}  // namespace

Storage::Storage(Session& session, Planner& planner, Inputs& inputs, const ExecutionPlan& plan)
    : session_(session),
      overlay_(planner.overlay()),
      is_dynamic_(planner.is_dynamic()),
      results_(planner.results()),
      inputs_(inputs),
      plan_(plan),
      has_binding_(overlay_.tensor_count()) {}

Status Storage::bind(std::span<const Binding> bindings) {
  std::swap(bindings_, previous_);
  Status status = complete(bindings);
  previous_.reserve(bindings_.size());
  // The plans for other shapes stage their inputs in the same memory, and may have moved it.
  const auto has_moved = [&](const Layout::Copy& copy) {
    const int tensor = bindings_[copy.port].tensor;
    return overlay_.buffer(tensor).data != inputs_.memory(tensor).data();
  };
  if (status.ok() &&
      (layout_ == nullptr || bindings_ != previous_ || std::ranges::any_of(layout_->copies_in, has_moved)))
    status = arrange();
  if (!status.ok()) layout_ = nullptr;
  return status;
}

// A tensor on a device also has the runtime's own memory, for the backends that cannot read it there.
Status Storage::complete(std::span<const Binding> given) {
  bindings_.clear();
  for (const Binding& binding : given) {
    const uint8_t side = binding.direction == Direction::output ? kLeaves : kEnters;
    has_binding_[binding.tensor] |= binding.is_on_device ? kOnDevice : side;
    if (!binding.is_on_device) bindings_.push_back(binding);
  }
  const auto add_own = [&](int tensor, Direction direction, const Memory& memory) {
    const bool is_on_device = (has_binding_[tensor] & kOnDevice) != 0;
    bindings_.push_back({.tensor = tensor,
                         .direction = direction,
                         .memory = span_of(memory),
                         .is_own = true,
                         .is_on_device = is_on_device});
  };
  for (const auto& [tensor, slot] : inputs_.all()) {
    if ((has_binding_[tensor] & kEnters) == 0 && !overlay_.is_constant(tensor))
      add_own(tensor, overlay_.tensor(tensor).is_variable ? Direction::variable : Direction::input, slot.memory);
  }
  Status status;
  for (const int tensor : results_) {
    if (!status.ok() || is_dynamic_[tensor] || overlay_.producer(tensor) < 0 || overlay_.is_constant(tensor)) continue;
    Memory& memory = overlay_.own_memory(tensor);
    if (memory.data() == nullptr) {  // a binding may leave it unused
      status = memory.resize(size_of_value(overlay_.tensor(tensor)), AlignedBuffer::Paging::on_demand)
                   .within("{}", overlay_.graph().tensor_label(tensor));
    }
    if ((has_binding_[tensor] & kLeaves) == 0) add_own(tensor, Direction::output, memory);
  }
  for (const Binding& binding : given) has_binding_[binding.tensor] = 0;
  return status;
}

Status Storage::arrange() {
  layout_ = nullptr;
  makeshift_.reset();
  const bool is_apart = !session_.setup.reuse_memory;
  DEPUTY_TRY(finder_.find(overlay_, is_dynamic_, bindings_, is_apart));
  const auto known = std::ranges::find(layouts_, finder_.ports(), &KnownLayout::ports);
  if (known != layouts_.end()) {
    layouts_.splice(layouts_.begin(), layouts_, known);
  } else {
    if (layouts_.size() == kMostLayouts) layouts_.pop_back();
    const Aliasing aliasing = is_apart ? Aliasing::apart : Aliasing::full;
    layouts_.push_front({finder_.ports(), lay_out(plan_, overlay_, is_dynamic_, finder_.ports(), aliasing)});
  }
  return adopt(layouts_.front().layout);
}

Status Storage::adopt(const Layout& layout) {
  const int height = session_.height_of(overlay_.index());
  if (!arena_ || arena_->size() < layout.arena_size) {
    arena_.reset();
    arena_ = DEPUTY_TRY(session_.arenas.take(height, layout.arena_size));
  }
  DEPUTY_TRY(journal().reserve(height, layout.journal));
  for (const Layout::Buffer& buffer : layout.buffers) {
    const int first = buffer.tensors[0];
    const size_t size = has_fixed_size(overlay_.tensor(first)) ? buffer.size : bindings_[buffer.port].memory.size();
    switch (buffer.home) {
      case Home::arena: point(buffer, arena_->data() + buffer.offset, size); break;
      case Home::port: point(buffer, bindings_[buffer.port].memory.data(), size); break;
      case Home::variable: point(buffer, nullptr, size); break;
      case Home::own: DEPUTY_TRY(overlay_.allocate(first, size)); break;
      case Home::staging:
        DEPUTY_TRY(inputs_.memory(first).resize(size));
        point(buffer, inputs_.memory(first).data(), size);
    }
  }
  layout_ = &layout;
  return {};
}

void Storage::point(const Layout::Buffer& buffer, const std::byte* data, size_t size) {
  for (const int tensor : buffer.tensors) overlay_.bind(tensor, data, size);
}

Status Storage::follow_plan() {
  layouts_.clear();
  arena_.reset();
  return arrange();
}

Status Storage::follow_plan_from(int next) {
  std::vector<bool> is_live(overlay_.tensor_count());
  for (const Binding& binding : bindings_) {
    if (binding.direction != Direction::input) is_live[binding.tensor] = true;
  }
  for (const auto& step : std::span(plan_.steps).subspan(next)) {
    for (const int tensor : step->partition.inputs) is_live[tensor] = true;
  }
  for (const auto& step : std::span(plan_.steps).subspan(next)) {
    for (const int tensor : step->partition.outputs) is_live[tensor] = false;
  }

  const Aliasing aliasing = session_.setup.reuse_memory ? Aliasing::none : Aliasing::apart;
  Layout layout = lay_out(plan_, overlay_, is_dynamic_, finder_.ports(), aliasing);
  std::vector<std::pair<int, Memory>> moving;
  for (const Layout::Buffer& buffer : layout.buffers) {
    const int tensor = buffer.tensors[0];
    // An input that was staged may have to go back, since an output could take its buffer meanwhile.
    const bool stays = buffer.home == Home::port && bindings_[buffer.port].direction != Direction::output &&
                       bindings_[buffer.port].memory.data() == overlay_.buffer(tensor).data;
    if (is_live[tensor] && !stays)
      DEPUTY_TRY(moving.emplace_back(tensor, Memory(session_.budget)).second.assign(overlay_.bytes(tensor)));
  }
  journal().undo_state(began_at_);
  layout_ = nullptr;
  DEPUTY_TRY(adopt(makeshift_.emplace(std::move(layout))));
  for (const auto& [tensor, value] : moving) std::memcpy(overlay_.buffer(tensor).data, value.data(), value.size());
  return {};
}

Status Storage::begin() {
  if (layout_ == nullptr) DEPUTY_TRY(arrange());
  began_at_ = journal().mark();
  is_running_ = true;
  for (const Layout::Copy& copy : layout_->copies_in) {
    const Binding& binding = bindings_[copy.port];
    const DeputyBuffer& staging = overlay_.buffer(binding.tensor);
    if (staging.size > 0) std::memcpy(staging.data, binding.memory.data(), staging.size);
  }
  return {};
}

Status Storage::will_overwrite(int tensor, size_t offset, size_t size) {
  const DeputyBuffer& buffer = overlay_.buffer(tensor);
  DEPUTY_REQUIRE(buffer_of(tensor) != nullptr && buffer.memory == DEPUTY_MEMORY_HOST,
                 "cannot overwrite {} in place: it is dynamic, or on a device", overlay_.graph().tensor_label(tensor));
  DEPUTY_REQUIRE(offset <= buffer.size && size <= buffer.size - offset,
                 "cannot overwrite {} bytes at {} in {}, which has {}", size, offset,
                 overlay_.graph().tensor_label(tensor), buffer.size);
  return journal().save(static_cast<std::byte*>(buffer.data), offset, size, is_state(tensor));
}

bool Storage::enter_variable(int tensor, std::byte* variable) {
  const Layout::Buffer* buffer = buffer_of(tensor);
  if (buffer == nullptr || buffer->home != Home::variable) return false;
  if (overlay_.buffer(tensor).data != variable) point(*buffer, variable, buffer->size);
  return true;
}

// Nothing is overwritten until all that can fail is done.
Status Storage::finish(bool is_called) {
  is_running_ = false;
  for (const Layout::Copy& copy : layout_->copies_out) DEPUTY_TRY(prepare_copy(copy, is_called));
  for (const Layout::Copy& copy : layout_->copies_out) {
    const Binding& binding = bindings_[copy.port];
    const Bytes value = overlay_.bytes(binding.tensor);
    if (can_hand_over(binding)) {
      std::swap(*binding.sink, overlay_.own_memory(binding.tensor));
      overlay_.bind(binding.tensor, overlay_.own_memory(binding.tensor).data(), value.size());
      continue;
    }
    std::byte* const target = binding.sink != nullptr ? binding.sink->data() : binding.memory.data();
    if (!value.empty() && value.data() != target) std::memcpy(target, value.data(), value.size());
  }
  const auto is_callers = [](const Binding& binding) { return binding.is_state; };
  if (journal().mark() != began_at_ && !(is_called && std::ranges::any_of(bindings_, is_callers)))
    journal().forget(began_at_);
  return {};
}

void Storage::abandon() {
  is_running_ = false;
  journal().undo_state(began_at_);
}

// A dynamic result is sized anew in each run, so its memory can change places with its sink's. The tensor then has no
// value, and so must be no other result as well.
bool Storage::can_hand_over(const Binding& binding) const {
  if (binding.sink == nullptr || !is_dynamic_[binding.tensor] || !session_.setup.reuse_memory) return false;
  const Memory& own = overlay_.own_memory(binding.tensor);
  return own.data() != nullptr && own.data() == overlay_.buffer(binding.tensor).data &&
         own.size() == binding.sink->size() && std::ranges::count(overlay_.graph().outputs, binding.tensor) == 1;
}

Status Storage::prepare_copy(const Layout::Copy& copy, bool is_called) {
  const Binding& binding = bindings_[copy.port];
  const size_t size = overlay_.buffer(binding.tensor).size;
  if (binding.sink != nullptr) return binding.sink->resize(size);
  DEPUTY_REQUIRE(size <= binding.memory.size(), "{} needs {} bytes, but its buffer has {}",
                 overlay_.graph().tensor_label(binding.tensor), size, binding.memory.size());
  return is_called && copy.overwrites_state ? journal().save(binding.memory.data(), 0, size, true) : Status();
}

std::span<std::byte> Storage::visible_bytes(int tensor) const {
  const DeputyBuffer& current = overlay_.buffer(tensor);
  const std::span<std::byte> bytes(static_cast<std::byte*>(current.data), current.size);
  if (is_running_) return bytes;
  if (inputs_.all().contains(tensor) && !overlay_.is_constant(tensor)) return span_of(inputs_.memory(tensor));
  if (is_dynamic_[tensor] || overlay_.is_constant(tensor)) return bytes;
  if (const Memory& own = overlay_.own_memory(tensor); own.data() != nullptr) return span_of(own);
  const bool is_in_arena = layout_ != nullptr && buffer_of(tensor) != nullptr && buffer_of(tensor)->home == Home::arena;
  return is_in_arena ? bytes : std::span<std::byte>();
}

size_t Storage::outputs_size() const {
  size_t size = 0;
  for (const Binding& binding : bindings_)
    size += binding.is_own && binding.direction == Direction::output ? binding.memory.size() : 0;
  return size;
}

void Storage::describe(Plan& report) const {
  if (layout_ == nullptr) return;
  report.arena_size = layout_->arena_size + outputs_size();
  report.copies.clear();
  report.copies.reserve(2 * bindings_.size());
  for (const auto* copies : {&layout_->copies_in, &layout_->copies_out}) {
    for (const Layout::Copy& copy : *copies) {
      const int tensor = bindings_[copy.port].tensor;
      report.copies.push_back({tensor, is_dynamic_[tensor] ? 0 : overlay_.buffer(tensor).size, copy.reason});
    }
  }
}

}  // namespace deputy
