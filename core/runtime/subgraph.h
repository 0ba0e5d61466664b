// One subgraph of a running model: its inputs and variables, which outlive plans, and a plan for each recent shape.
#pragma once

#include <list>

#include "deputy/runtime/execution.h"

namespace deputy {

class Subgraph {
 public:
  Subgraph(Session& session, int index);

  int index() const { return index_; }
  const Graph& graph() const { return graph_; }

  // These take an input's index among the tensors. A new shape takes effect at the next prepare().
  Status resize(int tensor, const Shape& shape);
  Status feed(int tensor, const Shape& shape, Bytes bytes);

  Bindings& bindings() { return bindings_; }

  // Finds or makes the plan for the current shapes. Finding one allocates nothing.
  Status prepare(Role role);
  const Execution* execution() const { return current_; }  // null until then
  Status run(Profile* profile = nullptr);

  TensorView view(int tensor) const;
  Status reset_variables();
  void drop_plans();

 private:
  struct OwnTensor {
    Shape shape;
    Memory memory;
    bool awaits_value = false;  // filling it would touch its pages, which must wait until the plan is within the limits
  };

  Status fit_memory(int tensor, OwnTensor& own);
  Status initialize(int tensor, OwnTensor& own);
  bool fits(const Execution& execution) const;
  void bind(Execution& execution) const;

  Session& session_;
  int index_;
  const Graph& graph_;
  std::map<int, OwnTensor> own_;
  Bindings bindings_;
  std::list<Execution> plans_;  // the most recently used first
  Execution* current_ = nullptr;
};

}  // namespace deputy
