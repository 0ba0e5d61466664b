#include "deputy/runtime/session.h"

#include <algorithm>

#include "deputy/ops/control.h"
#include "deputy/runtime/subgraph.h"

namespace deputy {
namespace {

// How deep the calls from each subgraph go.
class Nesting {
 public:
  Nesting(const Model& model, int64_t limit) : model_(model), limit_(limit), heights_(model.graphs.size(), kUnseen) {}

  Result<int> height(int graph, int depth) {
    DEPUTY_REQUIRE(heights_[graph] != kOpen, "subgraph {} calls itself", graph);
    if (heights_[graph] == kUnseen && depth <= limit_) {
      heights_[graph] = kOpen;
      int deepest = 0;
      for (int node = 0; node < std::ssize(model_.graphs[graph].nodes); ++node) {
        for (const int callee : DEPUTY_TRY(ops::callees_of(model_.graphs[graph].nodes[node]))) {
          DEPUTY_REQUIRE(callee >= 0 && callee < std::ssize(heights_), "{}: subgraph {} does not exist",
                         model_.graphs[graph].node_label(node), callee);
          deepest = std::max(deepest, 1 + DEPUTY_TRY(height(callee, depth + 1)));
        }
      }
      heights_[graph] = deepest;
    }
    DEPUTY_REQUIRE(depth <= limit_ && depth + heights_[graph] <= limit_,
                   "subgraphs call each other past the limit nesting={}", limit_);
    return heights_[graph];
  }

 private:
  static constexpr int kUnseen = -1;
  static constexpr int kOpen = -2;

  const Model& model_;
  int64_t limit_;
  std::vector<int> heights_;
};

}  // namespace

Session::Session(std::shared_ptr<const Model> shared_model, InterpreterSetup chosen)
    : model(std::move(shared_model)),
      setup(std::move(chosen)),
      initialized(model->graphs.size()),
      budget(setup.limits),
      resources(budget) {}

Session::~Session() = default;

Status Session::check_limits() const {
  int64_t nodes = 0;
  for (const Graph& graph : model->graphs) nodes += std::ssize(graph.nodes);
  DEPUTY_REQUIRE(nodes <= setup.limits.nodes, "the model has {} nodes, past the limit nodes={}", nodes,
                 setup.limits.nodes);
  Nesting nesting(*model, setup.limits.nesting);
  for (int graph = 0; graph < std::ssize(model->graphs); ++graph) DEPUTY_TRY(nesting.height(graph, 0));
  return {};
}

Status Session::check_planned_nodes() const {
  DEPUTY_REQUIRE(planning.nodes / 2 <= setup.limits.nodes,
                 "with its subgraphs expanded, the model is past the limit nodes={}", setup.limits.nodes);
  return {};
}

void Session::begin_call() {
  cancelled = false;
  if (!stamp_.is_inherited()) return;
  stamp_ = {};
  for (Backend* backend : backends()) {
    if (backend->failure()) continue;
    backend->replace_if_inherited();
    if (backend->failure()) report(*backend->failure());
  }
}

Subgraph& Session::subgraph(int index) {
  std::unique_ptr<Subgraph>& subgraph = subgraphs_[index];
  if (!subgraph) subgraph = std::make_unique<Subgraph>(*this, index);
  return *subgraph;
}

const Subgraph* Session::find_subgraph(int index) const {
  const auto found = subgraphs_.find(index);
  return found != subgraphs_.end() ? found->second.get() : nullptr;
}

const DeputyGraph* Session::view_of(int index) {
  if (index < 0 || index >= std::ssize(model->graphs)) return nullptr;
  std::unique_ptr<AbiGraph>& view = views_[index];
  if (!view) {
    const Graph& graph = model->graphs[index];
    view = std::make_unique<AbiGraph>(index, graph, graph.tensors, [this](int other) { return view_of(other); });
  }
  return view.get();
}

Status Session::reset_variable_tensors() {
  for (const auto& [index, subgraph] : subgraphs_) DEPUTY_TRY(subgraph->reset_variables());
  return {};
}

void Session::drop_plans() {
  for (const auto& [index, subgraph] : subgraphs_) subgraph->drop_plans();
  claimers.clear();
}

// Planning anew meets the same failures again; each is news once.
void Session::report(const Event& event) {
  if (std::ranges::count(events, event) > 0) return;
  events.push_back(event);
  if (setup.on_event) setup.on_event(event);
}

std::vector<Backend*> Session::backends() const {
  std::vector<Backend*> all;
  for (const auto* list : {&delegates, &setup.backends}) {
    for (const auto& backend : *list) all.push_back(backend.get());
  }
  return all;
}

bool Session::is_delegate(const Backend& backend) const {
  return std::ranges::count(delegates, &backend, &std::shared_ptr<Backend>::get) > 0;
}

bool Session::may_fall_back(const Backend& backend) const {
  if (backend.policy().required != BackendPolicy::Required::no || &backend == setup.backends.back().get()) return false;
  return !is_delegate(backend) || backend.policy().delegate_falls_back;
}

bool Session::may_demote() const {
  return std::ranges::any_of(setup.backends, [](const auto& backend) { return backend->policy().verify_every > 0; });
}

int64_t Session::plans_to_keep() const {
  const auto wants_one = [](const Backend* backend) { return backend->has(DEPUTY_BACKEND_ONE_PLAN); };
  return std::ranges::any_of(backends(), wants_one) ? 1 : setup.limits.plans;
}

}  // namespace deputy
