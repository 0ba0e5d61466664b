#pragma once

#include <map>

#include "deputy/graph/graph.h"
#include "deputy/runtime/host/budget.h"

namespace deputy {

// The shapes and the own memory of a subgraph's inputs and variable tensors, which outlive its plans.
class Inputs {
 public:
  struct Slot {
    Shape shape;
    Memory memory;
    bool awaits_value = false;  // filling it would touch its pages, which must wait until the plan is within the limits
  };

  Inputs(const Graph& graph, Budget& budget);

  const std::map<int, Slot>& all() const { return slots_; }  // by tensor
  Memory& memory(int tensor) { return slots_.at(tensor).memory; }

  // Says whether the shape has changed. Memory follows in fit_memory().
  Result<bool> resize(int tensor, const Shape& shape);
  Status assign(int tensor, Bytes value);

  Status fit_memory();
  Status fill_new_memory();
  Status reset_variables();

 private:
  Status fit_memory(int tensor, Slot& slot);
  Status initialize(int tensor, Slot& slot);

  const Graph& graph_;
  Budget& budget_;
  std::map<int, Slot> slots_;
};

}  // namespace deputy
