#include "deputy/runtime/plan/call_graph.h"

#include <algorithm>

#include "deputy/ops/control.h"

namespace deputy {
namespace {

class CallWalker {
 public:
  CallWalker(const Model& model, int64_t limit)
      : result{std::vector<CallGraph::Entry>(model.graphs.size())},
        model_(model),
        limit_(limit),
        states_(model.graphs.size()) {}

  Status visit(int graph, int depth) {
    DEPUTY_REQUIRE(states_[graph] != State::open, "subgraph {} calls itself", graph);
    if (states_[graph] == State::unseen && depth <= limit_) {
      states_[graph] = State::open;
      for (int node = 0; node < std::ssize(model_.graphs[graph].nodes); ++node) DEPUTY_TRY(visit(graph, node, depth));
      states_[graph] = State::done;
    }
    DEPUTY_REQUIRE(depth + result.graphs[graph].height <= limit_, "subgraphs call each other past the limit nesting={}",
                   limit_);
    return {};
  }

  CallGraph result;

 private:
  enum class State { unseen, open, done };

  Status visit(int graph, int index, int depth) {
    const Node& node = model_.graphs[graph].nodes[index];
    CallGraph::Entry& entry = result.graphs[graph];
    if (node.code == OpCode::read_variable || node.code == OpCode::assign_variable) entry.uses_variables = true;
    for (const int callee : DEPUTY_TRY(ops::callees_of(node))) {
      DEPUTY_REQUIRE(callee >= 0 && callee < std::ssize(states_), "{}: subgraph {} does not exist",
                     model_.graphs[graph].node_label(index), callee);
      DEPUTY_TRY(visit(callee, depth + 1));
      ++result.graphs[callee].callers;
      entry.height = std::max(entry.height, 1 + result.graphs[callee].height);
      entry.uses_variables = entry.uses_variables || result.graphs[callee].uses_variables;
    }
    return {};
  }

  const Model& model_;
  int64_t limit_;
  std::vector<State> states_;
};

}  // namespace

Result<CallGraph> CallGraph::of(const Model& model, int64_t nesting) {
  CallWalker walker(model, nesting);
  for (int graph = 0; graph < std::ssize(model.graphs); ++graph) DEPUTY_TRY(walker.visit(graph, 0));
  ++walker.result.graphs[0].callers;
  for (const Signature& signature : model.signatures) ++walker.result.graphs[signature.graph].callers;
  return std::move(walker.result);
}

}  // namespace deputy
