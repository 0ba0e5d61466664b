// Makes the plans of one subgraph for one set of input shapes. They differ in the nodes that backends are denied.
#pragma once

#include "deputy/runtime/plan/trial.h"

namespace deputy {

class Planner {
 public:
  // `kept` are tensors that need memory as outputs do.
  Planner(Session& session, int graph, KnownValues known = {}, std::span<const int32_t> kept = {});

  // Give the inputs and variables their shapes here, before anything else.
  Overlay& overlay() { return overlay_; }
  const Overlay& overlay() const { return overlay_; }
  const Constants& constants() const { return constants_; }
  Inference& inference() { return inference_; }
  const std::vector<bool>& is_dynamic() const { return is_dynamic_; }  // by tensor; in a run even those have shapes
  const std::vector<int32_t>& results() const { return results_; }     // the outputs and the kept tensors, each once
  const Refusals& refusals_of_composites() const { return composites_; }

  // Validates the nodes, finds their shapes and folds constants. plan() begins with this.
  Status infer();

  // The first plan. The failure of a delegate has ErrorCode::delegate.
  Result<ExecutionPlan> plan(Role role);

  // A plan in which `backend` has given up its steps from `first` up to `last`, and it and the backends after it have
  // claimed their nodes again. It is denied `denied`, now and in later plans. The other steps stay.
  Result<ExecutionPlan> replan(ExecutionPlan old, size_t first, size_t last, const Backend& backend,
                               const std::map<int32_t, std::string>& denied = {});

  // For later plans.
  void deny(const Backend& backend, const std::map<int32_t, std::string>& nodes);
  const std::string* denial(const Backend& backend, int node) const;  // the reason; null if there is none

  Trial trial() { return {session_, overlay_, constants_, *partitioner_}; }

  // During an invoke: what `backends` make of one dynamic node, for the shapes that it has now.
  Result<Placed> plan_late(int node, std::span<Backend* const> backends, const Denylist& denied);

 private:
  PlacementContext context() { return {session_, overlay_, constants_, *partitioner_, &inference_}; }
  Result<ExecutionPlan> first_plan(Role role);
  Status offer_composites();
  Result<Placed> place_again(PlacementRequest request);
  Status keep_constants_of(const ExecutionPlan& plan);

  Session& session_;
  Overlay overlay_;
  Constants constants_;
  Inference inference_;
  std::vector<int32_t> results_;
  std::vector<bool> is_dynamic_;
  std::optional<Partitioner> partitioner_;
  Refusals composites_;  // those that are inlined
  Denylist denied_;
};

}  // namespace deputy
