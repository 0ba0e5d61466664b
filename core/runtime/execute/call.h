#pragma once

#include "deputy/runtime/subgraph.h"

namespace deputy {

// One node's calls of one subgraph. Nothing is copied: the caller binds its own memory to the subgraph's inputs and
// outputs, as an application would. Errors name the subgraph.
class Call {
 public:
  explicit Call(Subgraph& callee);

  const Graph& graph() const { return callee_->graph(); }
  int index() const { return callee_->index(); }

  // ---- The arguments and results, by their position. Each stays until it is set again. ----

  void pass_constant(size_t argument, KnownValue value);
  // `is_padded` says that the memory is the runtime's, and no constant's.
  void pass(size_t argument, const Shape& shape, Bytes value, bool is_padded);
  void receive(size_t result, std::span<std::byte> memory, bool is_state);
  void receive(size_t result, Memory& sink);
  void ignore(size_t result);

  // ---- In this order; each does what the earlier ones do ----

  Status prepare();  // for the arguments' shapes
  Status bind();
  Status run();

  // ---- Once it is prepared ----

  std::optional<Shape> fixed_shape(size_t result) const;  // none if it depends on the data
  // For each result: the argument that it is, or from which it can be made in place.
  std::vector<std::optional<size_t>> origins() const;

  // ---- Right after a run ----

  const Shape& result_shape(size_t result) const { return overlay().tensor(graph().outputs[result]).shape; }
  Bytes result_bytes(size_t result) const;  // of one that is ignored

  Status within(Status status) const { return std::move(status).within("subgraph {}", index()); }

 private:
  const Overlay& overlay() const { return callee_->supervisor()->planner().overlay(); }
  void set(size_t port, const std::optional<Binding>& binding);

  Subgraph* callee_;
  std::vector<Shape> shapes_;  // by argument
  std::vector<bool> is_constant_;
  KnownValues known_;
  std::vector<std::optional<Binding>> ports_;  // the arguments, and then the results
  std::vector<Binding> bindings_;
  std::optional<uint64_t> prepared_at_;  // the subgraph's epoch then, unless something has changed here since
  std::optional<uint64_t> bound_at_;
};

}  // namespace deputy
