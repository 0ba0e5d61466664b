#include "deputy/runtime/storage/layout.h"

#include <algorithm>

#include "deputy/base/arena_planner.h"
#include "deputy/runtime/storage/values.h"
#include "deputy/runtime/storage/variable_uses.h"

namespace deputy {
namespace {

constexpr int kNoValue = Value::kNone;

// Ports that overlap, of which at least one is written.
struct Group {
  bool has_input = false;
  bool has_output = false;
  bool is_state = false;
  std::vector<int> residents;  // the inputs' values that stay where they are bound
};

// Takes the chains of values in the order of their birth, and gives as much of each as it can the home where it begins
// or ends. What is left of a chain starts a new one, and the step at the cut copies.
class HomeFinder {
 public:
  HomeFinder(const ExecutionPlan& plan, const Overlay& overlay, const std::vector<bool>& is_dynamic,
             std::span<const Port> ports, Aliasing aliasing)
      : plan_(plan),
        overlay_(overlay),
        ports_(ports),
        aliasing_(aliasing),
        table_(find_values(plan, overlay, is_dynamic, ports, aliasing == Aliasing::full)),
        values_(table_.all),
        variables_(plan),
        groups_(ports.size()) {
    layout_.buffer_of.assign(overlay.tensor_count(), -1);
    for (const Port& port : ports) {
      Group& group = groups_[port.group];
      (port.direction == Direction::input ? group.has_input : group.has_output) = true;
      group.is_state = group.is_state || port.is_state;
    }
    for (Group& group : groups_) group.is_state = group.is_state && group.has_input && group.has_output;
    for (int v = 0; v < std::ssize(values_) && values_[v].born == kNoValue; ++v) {
      if (why_staged(values_[v]).empty()) group_of(values_[v].input).residents.push_back(v);
    }
  }

  Layout finish() && {
    for (int s = 0; s < std::ssize(plan_.steps); ++s) requests_.push_back({plan_.steps[s]->scratch_size(), s, s});
    for (int v = 0; v < std::ssize(values_); ++v) {
      if (layout_.buffer_of[values_[v].tensors[0]] >= 0) continue;
      if (values_[v].input != kNoValue) {
        place_input(v);
      } else if (!place_in_variable(v)) {
        place_computed(v);
      }
    }
    place_in_arena();
    list_copies_out();
    count_variables();
    return std::move(layout_);
  }

 private:
  Group& group_of(int port) { return groups_[ports_[port].group]; }
  bool is_shared(int port) { return group_of(port).has_input && group_of(port).has_output; }
  bool is_same_memory(int a, int b) const { return ports_[a].group == ports_[b].group && ports_[a].is_exact; }

  int end_of_chain(int value) const {
    while (values_[value].next != kNoValue) value = values_[value].next;
    return value;
  }

  bool can_undo(int first, int last) const {
    for (int v = first; v != last;) {
      v = values_[v].next;
      if (values_[v].update->kind == InPlaceOffer::Kind::destructive) return false;
    }
    return true;
  }

  // Whether the inputs of a group, but for `except`, have all been read before the step.
  bool is_vacant(const Group& group, int step, int except = kNoValue) const {
    return std::ranges::all_of(group.residents, [&](int v) { return v == except || values_[v].last_read < step; });
  }

  // An input that goes on to another shared buffer, as when a loop swaps two values, could be overwritten first.
  std::string_view why_staged(const Value& value) {
    if (!ports_[value.input].needs_copy.empty()) return ports_[value.input].needs_copy;
    const auto is_elsewhere = [&](int output) { return is_shared(output) && !is_same_memory(value.input, output); };
    const bool is_at_risk = is_shared(value.input) && std::ranges::any_of(value.outputs, is_elsewhere);
    return is_at_risk ? "an output overwrites its buffer while another still needs it" : "";
  }

  Layout::Buffer& add_buffer(int first, int last, Home home, int port = 0, bool is_state = false) {
    Layout::Buffer buffer{home, port, 0, values_[first].size, is_state};
    for (int v = first;; v = values_[v].next) {
      for (const int tensor : values_[v].tensors) {
        buffer.tensors.push_back(tensor);
        layout_.buffer_of[tensor] = static_cast<int>(layout_.buffers.size());
      }
      if (v == last) break;
      const InPlaceOffer& update = *values_[values_[v].next].update;
      layout_.journal.ranges += update.range_count + 1;  // and one for a commit
      layout_.journal.bytes += update.byte_count;
    }
    return layout_.buffers.emplace_back(std::move(buffer));
  }

  void place_input(int first) {
    const Value& value = values_[first];
    const int last = end_of_chain(first);
    if (const std::string_view reason = why_staged(value); !reason.empty()) {
      if (value.last_read != kNoValue || aliasing_ == Aliasing::apart)
        layout_.copies_in.push_back({value.input, false, reason});
      add_buffer(first, last, Home::staging, value.input);
      return;
    }
    const Group& group = group_of(value.input);
    const auto returns = [&](int output) {
      return is_same_memory(value.input, output) && ports_[output].needs_copy.empty();
    };
    const bool stays = last != first && std::ranges::any_of(values_[last].outputs, returns) &&
                       is_vacant(group, values_[value.next].born, first) && (!group.is_state || can_undo(first, last));
    add_buffer(first, stays ? last : first, Home::port, value.input, group.is_state);
  }

  // A value that is read from a variable stays there while the variable keeps it. So do its updates, if the next thing
  // that happens to the variable is that their result is assigned to it.
  bool place_in_variable(int first) {
    const Value& value = values_[first];
    const VariableAccess& read = plan_.steps[value.born]->access;
    if (aliasing_ != Aliasing::full || read.kind != VariableAccess::Kind::read || is_on_device(value)) return false;
    const auto lasts = [&](int v, int since) {
      return values_[v].last_read < variables_.next_write(read.variable, since);
    };
    const int next_use = variables_.next_use(read.variable, value.born);
    int last = assigned_in(next_use, read.variable, first);
    const bool returns = last != kNoValue && lasts(last, next_use) && can_undo(first, last) &&
                         (last == first || variables_.occupied_until(read.variable) < values_[value.next].born);
    if (!returns && !lasts(first, value.born)) return false;
    if (!returns) last = first;
    variables_.occupy(read.variable, values_[last].last_read);
    ++layout_.journal.ranges;
    add_buffer(first, last, Home::variable, 0, /*is_state=*/true);
    return true;
  }

  // The value of the chain from `first` on that this step assigns to the variable, if it does.
  int assigned_in(int step, int variable, int first) const {
    if (step == VariableUses::kNever) return kNoValue;
    const VariableAccess& access = plan_.steps[step]->access;
    if (access.kind != VariableAccess::Kind::assign || access.variable != variable) return kNoValue;
    int value = first;
    while (value != kNoValue && value != table_.of_tensor[access.tensor]) value = values_[value].next;
    return value;
  }

  bool is_on_device(const Value& value) const {
    return std::ranges::any_of(value.outputs, [&](int port) { return ports_[port].is_on_device; });
  }

  void place_computed(int first) {
    const int last = end_of_chain(first);
    const auto can_hold_it = [&](int port) {
      const Group& group = group_of(port);
      return ports_[port].needs_copy.empty() && !group.is_state && ports_[port].is_exact &&
             is_vacant(group, values_[first].born);
    };
    const std::vector<int>& outputs = values_[last].outputs;
    if (const auto port = std::ranges::find_if(outputs, can_hold_it); port != outputs.end()) {
      add_buffer(first, last, Home::port, *port);
    } else if (aliasing_ == Aliasing::apart) {
      add_buffer(first, last, Home::own);
    } else {
      add_buffer(first, last, Home::arena);
      requests_.push_back({values_[first].size, values_[first].born, values_[last].last_read});
    }
  }

  void place_in_arena() {
    const MemoryReuse reuse = aliasing_ == Aliasing::apart ? MemoryReuse::off : MemoryReuse::on;
    const ArenaLayout arena = plan_arena(requests_, reuse, /*gap=*/kCacheLine);
    auto offset = arena.offsets.begin() + std::ssize(plan_.steps);
    layout_.scratch_offsets.assign(arena.offsets.begin(), offset);
    for (Layout::Buffer& buffer : layout_.buffers) {
      if (buffer.home == Home::arena) buffer.offset = *offset++;
    }
    layout_.arena_size = arena.size;
  }

  // Copies into buffers that no input has come first: their sources may be inputs that the others overwrite.
  void list_copies_out() {
    for (int p = 0; p < std::ssize(ports_); ++p) {
      const Port& port = ports_[p];
      if (port.direction == Direction::input) continue;
      const int index = layout_.buffer_of[port.tensor];
      const Layout::Buffer* buffer = index >= 0 ? &layout_.buffers[index] : nullptr;
      if (buffer != nullptr && buffer->home == Home::port && is_same_memory(buffer->port, p)) continue;
      const std::string_view reason = !port.needs_copy.empty() ? port.needs_copy
                                      : is_shared(p)           ? "it overlaps an input, and is not updated in place"
                                                               : "its value is already somewhere else";
      layout_.copies_out.push_back({p, group_of(p).is_state, reason});
    }
    std::stable_partition(layout_.copies_out.begin(), layout_.copies_out.end(),
                          [&](const Layout::Copy& copy) { return !is_shared(copy.port); });
  }

  // Variable tensors are saved whole, for one step at a time.
  void count_variables() {
    Journal::Need most;
    for (const auto& step : plan_.steps) {
      size_t bytes = 0;
      for (const int tensor : step->variables) bytes += size_of_value(overlay_.tensor(tensor));
      most = {std::max(most.ranges, step->variables.size()), std::max(most.bytes, bytes)};
    }
    layout_.journal = {layout_.journal.ranges + most.ranges, layout_.journal.bytes + most.bytes};
  }

  const ExecutionPlan& plan_;
  const Overlay& overlay_;
  std::span<const Port> ports_;
  Aliasing aliasing_;
  ValueTable table_;
  const std::vector<Value>& values_;
  VariableUses variables_;
  std::vector<Group> groups_;           // by their first port
  std::vector<ArenaRequest> requests_;  // each step's scratch memory, and then the buffers that live in the arena
  Layout layout_;
};

}  // namespace

Layout lay_out(const ExecutionPlan& plan, const Overlay& overlay, const std::vector<bool>& is_dynamic,
               std::span<const Port> ports, Aliasing aliasing) {
  return HomeFinder(plan, overlay, is_dynamic, ports, aliasing).finish();
}

}  // namespace deputy
