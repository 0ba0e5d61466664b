// Decides who runs each node: every backend in turn claims from what is left, and compiles its partitions.
#pragma once

#include "deputy/runtime/plan/inference.h"

namespace deputy {

// Why nodes are being placed. Only in a graph that the application invokes is a backend expected to find work. A trial
// reports nothing, and may leave nodes.
enum class Role { entry, callee, replanning, trial };

// The graph whose nodes are being placed.
struct PlacementContext {
  Session& session;
  Overlay& overlay;
  Constants& constants;
  const Partitioner& partitioner;
  const Inference* inference = nullptr;  // for user kernels and the runtime's own nodes; a trial has neither
};

struct PlacementRequest {
  Role role;
  std::span<Backend* const> backends;
  const Denylist& denied;
  Refusals free;                    // the nodes to place
  std::vector<Partition> schedule;  // those, each alone, and partitions that stay, in an order in which they can run

  // Called with the free nodes before the first of auto's candidates is asked. It may add to `denied`.
  std::function<void(std::span<const int32_t>)> autotune;

  void add_free(const Graph& graph, int node, std::vector<Refusal> declined = {});
};

struct Placed {
  std::vector<Step> steps;  // in an order in which they can run; one that it did not place has only a partition
  Refusals left;            // the nodes that no backend took. Outside a trial, that is an error
};

Result<Placed> place(const PlacementContext& context, PlacementRequest request);

// Whether it can be asked for a dynamic node during an invoke, when the node's shapes are known.
bool compiles_late(const Backend& backend);

}  // namespace deputy
