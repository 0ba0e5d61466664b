// One subgraph of a running model: its inputs and bindings, which outlive plans, and a plan for each recent shape.
#pragma once

#include <list>

#include "deputy/runtime/supervise/supervisor.h"

namespace deputy {

class Subgraph {
 public:
  // An application's binding. A tensor that is several outputs can have a buffer for each.
  struct PortName {
    int tensor = 0;
    Direction direction = Direction::input;
    int occurrence = 0;

    auto operator<=>(const PortName&) const = default;
  };

  Subgraph(Session& session, int index);

  int index() const { return index_; }
  const Graph& graph() const { return graph_; }

  // These take an input's index among the tensors. A new shape takes effect at the next prepare().
  Status resize(int tensor, const Shape& shape);
  Status set_strings(int tensor, Bytes bytes);

  // Finds or makes the plan for the current shapes. Finding one allocates nothing.
  Status prepare(Role role, const KnownValues& known = {});
  const Supervisor* supervisor() const { return current_; }  // null until then

  // ---- For the application ----

  // A tensor has a buffer on the host, or on a device, or neither.
  Status bind(const PortName& port, const std::optional<TensorBuffer>& host, const std::optional<DeviceBuffer>& device);
  Status invoke(Profile* profile);
  const Plan* report();  // null if there is no plan
  TensorView view(int tensor) const;
  TensorView view(const PortName& port) const;
  Status reset_variables();
  void drop_plans();

  // To plan from the start while the application holds pointers to the outputs. If that fails, tensors are no longer
  // allocated, and allocating them gives the error.
  struct OldPlans {
    std::list<Supervisor> all;
    Supervisor* allocated = nullptr;  // by the application
  };
  OldPlans take_plans();
  void replace(OldPlans& old);

  // ---- For another subgraph ----

  uint64_t epoch() const { return epoch_; }  // changes whenever the shapes, the plan or the bindings do
  Status bind_for_caller(std::span<const Binding> bindings);
  Status run_for_caller() { return current_->run({.is_called = true}); }

 private:
  Status apply_bindings();
  const TensorBuffer* find_result(int tensor) const;  // its buffer as an output or a variable
  TensorView view_in(int tensor, const TensorBuffer* bound) const;

  Session& session_;
  int index_;
  const Graph& graph_;
  Inputs inputs_;
  std::map<PortName, TensorBuffer> host_buffers_;
  DeviceBindings device_buffers_;
  std::vector<int32_t> kept_;  // intermediate tensors that have been bound
  std::vector<Binding> bindings_;
  std::list<Supervisor> plans_;  // the most recently used first
  Supervisor* current_ = nullptr;
  uint64_t epoch_ = 0;
  std::optional<uint64_t> bound_at_;  // the epoch at which the application's bindings were applied
  bool is_called_ = false;            // last, and not invoked
};

}  // namespace deputy
