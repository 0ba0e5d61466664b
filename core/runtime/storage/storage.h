// Gives the tensors of a plan their memory, and keeps state safe while the plan runs.
#pragma once

#include <list>

#include "deputy/runtime/plan/planner.h"
#include "deputy/runtime/storage/inputs.h"
#include "deputy/runtime/storage/layout.h"

namespace deputy {

class Storage {
 public:
  Storage(Session& session, Planner& planner, Inputs& inputs, const ExecutionPlan& plan);

  // Points every tensor at its memory. Inputs and outputs without a binding have the runtime's own, which does not
  // move. It allocates nothing if the bindings overlap and are aligned as some recent ones were.
  Status bind(std::span<const Binding> bindings);

  // After the plan has been replaced between two runs.
  Status follow_plan();

  // After it has been replaced from step `next` on, during a run. The values that are still needed move to memory of
  // their own, and all state goes back to what it was. The run then ends with copies, and needs follow_plan() after.
  Status follow_plan_from(int next);

  // ---- During a run ----

  Status begin();
  void* scratch(size_t step) const { return arena_->data() + layout_->scratch_offsets[step]; }
  Journal& journal() const { return session_.journal; }
  Status will_overwrite(int tensor, size_t offset, size_t size);
  bool is_state(int tensor) const { return buffer_of(tensor) != nullptr && buffer_of(tensor)->is_state; }

  // Says whether the tensor lives in the variable that it is read from, and if so points it there.
  bool enter_variable(int tensor, std::byte* variable);

  // Hands over the outputs. A caller may yet fail, and so needs the journal of its own state.
  Status finish(bool is_called);
  void abandon();

  // ---- For the application ----

  // During a run, where the tensor is. Otherwise its memory if that is the runtime's own, since any other may be gone.
  std::span<std::byte> visible_bytes(int tensor) const;
  bool is_running() const { return is_running_; }
  size_t outputs_size() const;
  void describe(Plan& report) const;

 private:
  struct KnownLayout {
    std::vector<Port> ports;
    Layout layout;
  };

  const Layout::Buffer* buffer_of(int tensor) const {
    return layout_->buffer_of[tensor] >= 0 ? &layout_->buffers[layout_->buffer_of[tensor]] : nullptr;
  }

  Status complete(std::span<const Binding> given);
  Status arrange();
  Status adopt(const Layout& layout);
  void point(const Layout::Buffer& buffer, const std::byte* data, size_t size);
  bool can_hand_over(const Binding& binding) const;
  Status prepare_copy(const Layout::Copy& copy, bool is_called);

  Session& session_;
  Overlay& overlay_;
  const std::vector<bool>& is_dynamic_;
  const std::vector<int32_t>& results_;
  Inputs& inputs_;
  const ExecutionPlan& plan_;

  std::vector<Binding> bindings_;  // the given ones, and then the runtime's own memory for the rest
  std::vector<Binding> previous_;
  std::vector<uint8_t> has_binding_;  // by tensor, as bits; zero between calls
  PortFinder finder_;
  std::list<KnownLayout> layouts_;   // the most recently used first
  std::optional<Layout> makeshift_;  // see follow_plan_from()
  const Layout* layout_ = nullptr;   // null until tensors have memory
  std::shared_ptr<const Memory> arena_;
  Journal::Mark began_at_ = 0;
  bool is_running_ = false;
};

}  // namespace deputy
