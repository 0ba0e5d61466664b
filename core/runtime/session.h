// What all subgraphs of one interpreter share.
#pragma once

#include <atomic>
#include <map>
#include <set>

#include "deputy/runtime/backend.h"
#include "deputy/runtime/interpreter.h"
#include "deputy/runtime/resources.h"

namespace deputy {

class Subgraph;

// Nodes that a backend has got wrong, and is not offered again.
struct Demotion {
  const Backend* backend;
  int graph;
  std::vector<int32_t> nodes;
  std::string reason;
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
  Status check_limits() const;

  // Subgraphs that call each other with ever new shapes could multiply the work of planning without bound.
  Status check_planned_nodes() const;

  // Before the application's call is served: in a forked child, replaces the backends that stayed with the parent.
  void begin_call();

  Subgraph& subgraph(int index);
  const Subgraph* find_subgraph(int index) const;  // null unless it has been used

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
  bool may_demote() const;

  const std::shared_ptr<const Model> model;
  const InterpreterSetup setup;
  std::vector<std::shared_ptr<Backend>> delegates;
  std::vector<Event> events;
  std::vector<Demotion> demotions;
  std::set<std::string> claimers;    // the backends that have claimed a node in some subgraph
  std::vector<uint8_t> initialized;  // by subgraph: whether CALL_ONCE has run it
  PlanningWork planning;
  std::atomic<bool> cancelled = false;
  Budget budget;
  Resources resources;

 private:
  ProcessStamp stamp_;
  std::map<int, std::unique_ptr<AbiGraph>> views_;
  std::map<int, std::unique_ptr<Subgraph>> subgraphs_;  // last, as their programs must go before the backends
};

}  // namespace deputy
