#include "deputy/runtime/plan/planner.h"

#include <algorithm>

#include "deputy/runtime/plan/autotuner.h"

namespace deputy {
namespace {

std::vector<int32_t> union_of(std::span<const int32_t> first, std::span<const int32_t> second) {
  std::set<int32_t> all(first.begin(), first.end());
  all.insert(second.begin(), second.end());
  return {all.begin(), all.end()};
}

}  // namespace

Planner::Planner(Session& session, int graph, KnownValues known, std::span<const int32_t> kept)
    : session_(session),
      overlay_(graph, session.graph_to_plan(graph), session.budget,
               [&session](int other) { return session.view_of(other); }),
      constants_(session, overlay_, std::move(known)),
      inference_(session, overlay_, constants_, kept),
      results_(union_of(overlay_.graph().outputs, kept)) {}

Status Planner::infer() {
  session_.planning.nodes += std::ssize(overlay_.graph().nodes) + 1;
  DEPUTY_TRY(session_.check_planned_nodes());
  DEPUTY_TRY(inference_.run_ahead());
  for (int tensor = 0; tensor < overlay_.tensor_count(); ++tensor) is_dynamic_.push_back(!overlay_.has_shape(tensor));
  return {};
}

// Only a first plan can be cancelled. A later one replaces a plan that cannot run any more.
Result<ExecutionPlan> Planner::plan(Role role) {
  constants_.watch(&session_.cancelled);
  Result<ExecutionPlan> made = first_plan(role);
  constants_.watch(nullptr);
  if (session_.cancelled) return Error("the allocation was cancelled").with_code(ErrorCode::cancelled);
  return made;
}

Result<ExecutionPlan> Planner::first_plan(Role role) {
  DEPUTY_TRY(infer());
  for (const Denial& each : session_.denials) {
    if (each.graph == overlay_.index()) deny(*each.backend, each.nodes);
  }
  DEPUTY_TRY(offer_composites());
  const std::vector<int32_t> nodes = constants_.unfolded_nodes();
  partitioner_.emplace(overlay_.graph(), nodes, results_);

  ExecutionPlan made;
  const std::vector<Backend*> backends = session_.backends();
  PlacementRequest request{role, backends, denied_};
  for (const int node : nodes) request.add_free(overlay_.graph(), node);
  request.autotune = [&](std::span<const int32_t> free) {
    if (!session_.setup.autotuner) return;
    Trial candidates = trial();
    for (auto& [backend, losses] : session_.setup.autotuner->choose(candidates, free, made.measurements))
      denied_[backend].merge(losses);
  };
  for (Step& step : DEPUTY_TRY(place(context(), std::move(request))).steps)
    made.steps.push_back(std::make_shared<const Step>(std::move(step)));
  DEPUTY_TRY(keep_constants_of(made));
  return made;
}

// A composite that some backend wants whole takes the place of its inlined nodes again. If that backend then fails it,
// it runs as a subgraph.
Status Planner::offer_composites() {
  const Graph& graph = overlay_.graph();
  for (const InlinedNode& copy : graph.inlined) composites_.try_emplace(copy.composite);
  std::vector<int32_t> whole;
  for (Backend* backend : session_.backends()) {
    const bool is_last = backend == session_.setup.backends.back().get();
    if (is_last || backend->failure() || backend->policy().is_autotuned) continue;
    const auto can_offer = [&](int node) {
      const Node& composite = graph.nodes[node];
      return denial(*backend, node) == nullptr &&
             (backend->has(DEPUTY_BACKEND_DYNAMIC_SHAPES) || overlay_.has_shapes(composite)) &&
             std::ranges::none_of(composite.outputs, [&](int tensor) { return overlay_.is_constant(tensor); });
    };
    std::vector<int32_t> candidates;
    for (const auto& [node, declined] : composites_) {
      if (can_offer(node)) candidates.push_back(node);
    }
    if (candidates.empty()) continue;
    // A backend that fails here fails in its real turn too, which reports it.
    const Result<Answers> answers = backend->claim_each(overlay_, candidates);
    for (size_t i = 0; answers.ok() && i < candidates.size(); ++i) {
      if ((*answers)[i].group == kUnclaimed) {
        composites_[candidates[i]].push_back({backend->name(), (*answers)[i].reason});
      } else {
        whole.push_back(composites_.extract(candidates[i]).key());
      }
    }
  }
  if (whole.empty()) return {};
  overlay_.keep_whole(whole);
  for (const int node : whole) DEPUTY_TRY(inference_.make_intrinsic(node).within("{}", graph.node_label(node)));
  return {};
}

void Planner::deny(const Backend& backend, const std::map<int32_t, std::string>& nodes) {
  denied_[&backend].insert(nodes.begin(), nodes.end());
}

const std::string* Planner::denial(const Backend& backend, int node) const {
  const auto nodes = denied_.find(&backend);
  return nodes != denied_.end() && nodes->second.contains(node) ? &nodes->second.at(node) : nullptr;
}

Result<ExecutionPlan> Planner::replan(ExecutionPlan old, size_t first, size_t last, const Backend& backend,
                                      const std::map<int32_t, std::string>& denied) {
  std::vector<Backend*> backends = session_.backends();
  backends.erase(backends.begin(), std::ranges::find(backends, &backend));
  Denylist denylist = denied_;
  for (const auto& [node, reason] : denied) denylist[&backend][node] = reason;

  // Its programs go first, since a TFLite delegate cannot claim again while it has any.
  PlacementRequest request{Role::replanning, backends, denylist};
  std::map<int32_t, std::shared_ptr<const Step>> kept;  // by first node
  for (std::shared_ptr<const Step>& slot : std::span(old.steps).subspan(first, last - first)) {
    const std::shared_ptr<const Step> step = std::move(slot);
    const std::vector<int32_t>& nodes = step->partition.nodes;
    if (step->backend == &backend) {
      for (size_t i = 0; i < nodes.size(); ++i) request.add_free(overlay_.graph(), nodes[i], step->declined[i]);
    } else {
      request.schedule.push_back(step->partition);
      kept.emplace(nodes[0], step);
    }
  }

  ExecutionPlan made{{old.steps.begin(), old.steps.begin() + first}, std::move(old.measurements)};
  for (Step& step : DEPUTY_TRY(place_again(std::move(request))).steps) {
    const auto same = kept.find(step.partition.nodes[0]);
    made.steps.push_back(same != kept.end() ? same->second : std::make_shared<const Step>(std::move(step)));
  }
  made.steps.insert(made.steps.end(), old.steps.begin() + last, old.steps.end());
  DEPUTY_TRY(keep_constants_of(made));
  denied_ = std::move(denylist);
  return made;
}

// Dynamic tensors have shapes just now, but a backend must not compile for them.
Result<Placed> Planner::place_again(PlacementRequest request) {
  std::vector<std::pair<int, DeputyBuffer>> hidden;
  for (int tensor = 0; tensor < overlay_.tensor_count(); ++tensor) {
    if (!is_dynamic_[tensor] || !overlay_.has_shape(tensor)) continue;
    hidden.emplace_back(tensor, overlay_.buffer(tensor));
    overlay_.forget_shape(tensor);
  }
  Result<Placed> placed = place(context(), std::move(request));
  for (const auto& [tensor, buffer] : hidden) {
    overlay_.set_shape(tensor, overlay_.tensor(tensor).shape);
    overlay_.bind(tensor, buffer.data, buffer.size);
  }
  return placed;
}

Result<Placed> Planner::plan_late(int node, std::span<Backend* const> backends, const Denylist& denied) {
  PlacementRequest request{Role::trial, backends, denied};
  request.add_free(overlay_.graph(), node);
  return place({session_, overlay_, constants_, *partitioner_}, std::move(request));
}

// Keeps the constants that a step or the application will read, and lets the others go. A dynamic step may be compiled
// again, and so keeps all of its own.
Status Planner::keep_constants_of(const ExecutionPlan& plan) {
  std::vector<bool> needed(overlay_.tensor_count());
  for (const int tensor : results_) needed[tensor] = true;
  for (const auto& step : plan.steps) {
    const bool keeps_all = step->is_dynamic && step->intrinsic == nullptr;
    for (const int tensor : step->partition.inputs) {
      if (keeps_all || !std::ranges::binary_search(step->released, tensor)) needed[tensor] = true;
    }
  }
  return constants_.keep_only(needed);
}

}  // namespace deputy
