#include "deputy/accuracy/trial_testbed.h"

#include "deputy/ops/definition.h"

namespace deputy::accuracy {
namespace {

std::vector<int32_t> outputs_of(const Graph& graph, const Nodes& nodes) {
  std::vector<int32_t> tensors;
  for (const int node : nodes)
    tensors.insert(tensors.end(), graph.nodes[node].outputs.begin(), graph.nodes[node].outputs.end());
  return tensors;
}

}  // namespace

Status check_comparable(Trial& trial, int node) {
  DEPUTY_REQUIRE(!ops::traits_of(trial.graph().nodes[node]).is_random, "{} is random", trial.graph().node_label(node));
  DEPUTY_REQUIRE(trial.oracle_runs(node), "the oracle does not run {}", trial.graph().node_label(node));
  return {};
}

Result<Values> run_steps(Trial& trial, std::span<const Step> steps, const Values& operands) {
  if (steps.size() == 1) return trial.run(steps[0], operands);
  Values written;
  for (const Step& step : steps) {
    Values own;
    for (const int tensor : step.partition.inputs) {
      if (!trial.overlay().is_constant(tensor))
        own[tensor] = (written.contains(tensor) ? written : operands).at(tensor);
    }
    for (auto& [tensor, value] : DEPUTY_TRY(trial.run(step, own))) written[tensor] = std::move(value);
  }
  return written;
}

Status TrialTestbed::prepare(const Nodes& nodes) {
  for (const int node : nodes) DEPUTY_TRY(check_comparable(trial_, node));
  Backend* oracle = &trial_.oracle();
  Placed placed = DEPUTY_TRY(trial_.compile({&oracle, 1}, nodes, {}, outputs_of(graph(), nodes)));
  DEPUTY_REQUIRE(placed.left.empty(), "the oracle {}", placed.left.begin()->second.back().reason);
  for (Step& step : placed.steps) {
    const int32_t node = step.partition.nodes[0];
    oracle_.emplace(node, std::move(step));
  }
  return {};
}

Result<Values> TrialTestbed::run_on_oracle(int node, const Values& operands) {
  DEPUTY_REQUIRE(!trial_.is_cancelled(), "the invoke was cancelled");
  return trial_.run(oracle_.at(node), operands);
}

Attempt TrialTestbed::run_on_backend(const Nodes& nodes, Outputs outputs, std::span<const Values> operands) {
  if (make_instance_) {
    if (auto made = std::exchange(make_instance_, nullptr)(); made.ok()) instance_ = std::move(*made);
  }
  if (!instance_ || trial_.is_cancelled()) return {};

  const std::vector<int32_t> exposed = outputs_of(graph(), outputs == Outputs::all ? nodes : Nodes());
  const std::array backends{instance_.get(), &trial_.oracle()};
  const Result<Placed> placed = trial_.compile(backends, nodes, {}, exposed);
  if (!placed.ok()) return {.failure = placed.error().message()};

  Attempt attempt;
  for (const Step& step : placed->steps) {
    if (step.backend == instance_.get())
      attempt.taken.insert(attempt.taken.end(), step.partition.nodes.begin(), step.partition.nodes.end());
  }
  for (const Values& given : attempt.taken.empty() ? std::span<const Values>() : operands) {
    Result<Values> results = run_steps(trial_, placed->steps, given);
    if (!results.ok()) return {.failure = results.error().message()};
    attempt.results.push_back(std::move(*results));
  }
  return attempt;
}

// The reference backend keeps nothing in its instance, so the interpreter's own will do.
Result<std::shared_ptr<Backend>> TrialTestbed::make_oracle() const {
  return std::shared_ptr<Backend>(std::shared_ptr<void>(), &trial_.oracle());
}

}  // namespace deputy::accuracy
