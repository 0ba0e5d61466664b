// What all subgraphs of one interpreter share.
#pragma once

#include <atomic>
#include <map>
#include <set>

#include "deputy/runtime/host/backend.h"
#include "deputy/runtime/interpreter.h"
#include "deputy/runtime/plan/call_graph.h"
#include "deputy/runtime/plan/identities.h"
#include "deputy/runtime/storage/arenas.h"
#include "deputy/runtime/storage/journal.h"
#include "deputy/runtime/storage/resources.h"

namespace deputy {

class Subgraph;

// Nodes that a backend has got wrong, and is not offered again for any shapes.
struct Denial {
  const Backend* backend;
  int graph;
  std::map<int32_t, std::string> nodes;  // with the reason
};

// What planning has done since the application last called. It bounds the work of one call.
struct PlanningWork {
  int64_t nodes = 0;
  double folding = 0;  // see FoldBudget
};

class Session {
 public:
  Session(std::shared_ptr<const Model> shared_model, InterpreterSetup chosen);
  ~Session();

  // Refuses a model with too many nodes, or whose subgraphs call each other too deeply or in a circle.
  Status check_limits();

  // Subgraphs that call each other with ever new shapes could multiply the work of planning without bound.
  Status check_planned_nodes() const;

  // Before the application's call is served: in a forked child, replaces the backends that stayed with the parent.
  void begin_call();

  Subgraph& subgraph(int index);
  Subgraph* find_subgraph(int index) const;  // null unless it has been used

  // Another subgraph as plugins may look at it; null if there is none.
  const DeputyGraph* view_of(int index);

  Status reset_variable_tensors();
  void drop_plans();
  void report(const Event& event);

  // The explicit delegates and then the list, by priority.
  std::vector<Backend*> backends() const;
  bool is_delegate(const Backend& backend) const;
  bool may_fall_back(const Backend& backend) const;  // when it fails during an invoke
  int64_t plans_to_keep() const;
  const DeputyOperator* user_kernel(const Node& node) const;  // null if there is none

  // The subgraph, with its composites inlined if every backend takes that.
  const Graph& graph_to_plan(int index);
  // Whether a subgraph is planned for the constants that are passed to it, as it is if it has only one caller.
  bool takes_constants(int index) const { return calls_.graphs[index].callers == 1 && can_specialize(); }
  int height_of(int index) const { return calls_.graphs[index].height; }
  bool uses_variables(int index) const { return calls_.graphs[index].uses_variables; }

  const std::shared_ptr<const Model> model;
  const InterpreterSetup setup;
  std::vector<std::shared_ptr<Backend>> delegates;
  std::vector<Event> events;
  std::vector<Denial> denials;
  std::set<std::string> claimers;    // the backends that have claimed a node in some subgraph
  std::vector<uint8_t> initialized;  // by subgraph: whether CALL_ONCE has run it
  PlanningWork planning;
  std::atomic<bool> cancelled = false;
  Budget budget;
  Resources resources;
  Arenas arenas;
  Journal journal;
  Identities identities;

 private:
  bool can_specialize() const;
  void plan_all_again();

  ProcessStamp stamp_;
  CallGraph calls_;
  int64_t inlining_allowance_ = setup.limits.nodes;
  std::map<int, std::optional<Graph>> inlined_;
  std::map<int, std::unique_ptr<AbiGraph>> views_;
  std::map<int, std::unique_ptr<Subgraph>> subgraphs_;  // last, as their programs must go before the backends
};

}  // namespace deputy
