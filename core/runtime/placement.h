// Decides who runs each node: every backend in turn claims from what is left, and compiles its partitions.
#pragma once

#include "deputy/runtime/inference.h"

namespace deputy {

struct Step {
  Partition partition;
  std::optional<Program> program;
  Intrinsic* intrinsic = nullptr;    // in place of a program
  const Backend* backend = nullptr;  // whose program it is, unless it is a user's kernel
  bool may_fall_back = false;
  std::vector<int32_t> released;  // constants of which the program has its own copy

  size_t scratch_size() const { return program ? program->scratch_size() : 0; }
};

// Why nodes are being placed. Only in a graph that the application invokes is a backend expected to find work. A
// rehearsal reports nothing, and may leave nodes.
enum class Role { entry, callee, rescue, rehearsal };

// The nodes that a backend is not to be offered, and why.
using Withheld = std::map<const Backend*, std::map<int32_t, std::string>>;

struct PlacementRequest {
  Role role;
  std::span<Backend* const> backends;
  const Withheld& withheld;
  const Inference* inference = nullptr;  // for user kernels and the runtime's own nodes; a rehearsal has neither

  // Free nodes and partitions that stay as they are, in an order in which they can run. By default the free nodes.
  std::vector<Partition> schedule;

  // Called with the free nodes before the first contestant is asked. It may add to `withheld`.
  std::function<void(std::span<const int32_t>)> hold_contest;
};

// Places those of `nodes` that have no backend yet, and notes there what became of them. Gives the schedule's steps in
// an order in which they can run; those that it did not place have only a partition. Fails if a node is left.
Result<std::vector<Step>> place(Session& session, Overlay& overlay, Constants& constants, PlacementRequest request,
                                std::vector<NodePlacement>& nodes);

}  // namespace deputy
