#include "deputy/runtime/session.h"

#include <algorithm>

#include "deputy/runtime/plan/inlining.h"
#include "deputy/runtime/subgraph.h"

namespace deputy {

Session::Session(std::shared_ptr<const Model> shared_model, InterpreterSetup chosen)
    : model(std::move(shared_model)),
      setup(std::move(chosen)),
      initialized(model->graphs.size()),
      budget(setup.limits),
      resources(budget),
      arenas(budget),
      journal(budget),
      identities(*model) {}

Session::~Session() = default;

Status Session::check_limits() {
  int64_t nodes = 0;
  for (const Graph& graph : model->graphs) nodes += std::ssize(graph.nodes);
  DEPUTY_REQUIRE(nodes <= setup.limits.nodes, "the model has {} nodes, past the limit nodes={}", nodes,
                 setup.limits.nodes);
  calls_ = DEPUTY_TRY(CallGraph::of(*model, setup.limits.nesting));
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
  const bool could_specialize = can_specialize();
  for (Backend* backend : backends()) {
    if (backend->failure()) continue;
    backend->replace_if_inherited();
    if (backend->failure()) report(*backend->failure());
  }
  if (model->graphs.size() > 1 && could_specialize && !can_specialize()) plan_all_again();
}

// A backend that has moved to a worker takes only the file's own graphs. The old plans last until the new ones are
// there, which so share their packed weights.
void Session::plan_all_again() {
  std::vector<std::pair<Subgraph*, Subgraph::OldPlans>> old;
  for (const auto& [index, subgraph] : subgraphs_) old.emplace_back(subgraph.get(), subgraph->take_plans());
  for (auto& [subgraph, plans] : old) subgraph->replace(plans);
}

Subgraph& Session::subgraph(int index) {
  std::unique_ptr<Subgraph>& subgraph = subgraphs_[index];
  if (!subgraph) subgraph = std::make_unique<Subgraph>(*this, index);
  return *subgraph;
}

Subgraph* Session::find_subgraph(int index) const {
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

const DeputyOperator* Session::user_kernel(const Node& node) const {
  const auto found = std::find_if(setup.operators.rbegin(), setup.operators.rend(), [&](const DeputyOperator* op) {
    return op->name == node.op_name() && op->min_version <= node.version && node.version <= op->max_version;
  });
  return found != setup.operators.rend() ? *found : nullptr;
}

// Someone who wants every tensor kept wants to see each subgraph as the file has it.
bool Session::can_specialize() const {
  const auto takes_it = [](const Backend* backend) {
    return backend->failure() || backend->has(DEPUTY_BACKEND_INLINED_COMPOSITES);
  };
  return setup.reuse_memory && std::ranges::all_of(backends(), takes_it);
}

const Graph& Session::graph_to_plan(int index) {
  if (model->graphs.size() == 1 || !can_specialize()) return model->graphs[index];
  const auto [entry, is_new] = inlined_.try_emplace(index);
  const auto has_user_kernel = [&](const Node& node) { return user_kernel(node) != nullptr; };
  if (is_new) entry->second = inline_composites(*model, index, inlining_allowance_, has_user_kernel);
  return entry->second ? *entry->second : model->graphs[index];
}

int64_t Session::plans_to_keep() const {
  const auto wants_one = [](const Backend* backend) { return backend->has(DEPUTY_BACKEND_ONE_PLAN); };
  return std::ranges::any_of(backends(), wants_one) ? 1 : setup.limits.plans;
}

}  // namespace deputy
