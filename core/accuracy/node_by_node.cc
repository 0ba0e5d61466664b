#include "deputy/accuracy/node_by_node.h"

#include <set>

#include "deputy/accuracy/elements.h"

namespace deputy::accuracy {
namespace {

// What the node wrote, among all that its group did.
Values written_by(const Graph& graph, int node, const Values& given, const Values& written) {
  const Partition boundary = partition_of(graph, node);
  Values values;
  for (const int tensor : boundary.outputs) values[tensor] = written.at(tensor);
  for (const int tensor : boundary.inputs) {
    if (given.contains(tensor) && written.contains(tensor)) values[tensor] = written.at(tensor);
  }
  return values;
}

}  // namespace

std::string on_run(size_t run) { return run > 0 ? format("on run {}, ", run + 1) : ""; }

NodeByNode::NodeByNode(Testbed& testbed, const Judge& judge, std::span<const Invoke> invokes,
                       std::span<const Values> right, bool blames_failures)
    : testbed_(testbed),
      judge_(judge),
      invokes_(invokes),
      right_(right),
      blames_failures_(blames_failures),
      own_(invokes.size()) {}

std::vector<Values> NodeByNode::operands_of(const Nodes& group) const {
  const Graph& graph = testbed_.graph();
  std::vector<Values> sets(std::max<size_t>(invokes_.size(), 2));
  std::set<int32_t> seen;
  for (const int node : group) {
    for (const int tensor : partition_of(graph, node).inputs) {
      if (!seen.insert(tensor).second) continue;
      for (size_t run = 0; run < sets.size(); ++run) {
        const Values& given = invokes_[invoke_of(run)].operands;
        const Values& source = given.contains(tensor) ? given : results(run);
        if (source.contains(tensor)) sets[run][tensor] = source.at(tensor);
      }
    }
    seen.insert(graph.nodes[node].outputs.begin(), graph.nodes[node].outputs.end());
  }
  return sets;
}

// After a wrong node, the operands of the later ones are garbage, so the work starts again from that node alone. The
// windows then double, which keeps the cost linear however many are wrong.
Status NodeByNode::run(const Nodes& nodes, Report& report) {
  const auto has_results = [&](int tensor) { return invokes_[0].results && invokes_[0].results->contains(tensor); };
  is_observed_ = nodes.size() == 1 && std::ranges::all_of(testbed_.graph().nodes[nodes[0]].outputs, has_results) &&
                 invokes_[0].results;
  for (size_t next = 0, length = nodes.size(); next < nodes.size();) {
    length = std::min(length, nodes.size() - next);
    const size_t taken = DEPUTY_TRY(take({nodes.begin() + next, nodes.begin() + next + length}, report));
    next += taken;
    length = taken == length ? 2 * length : 1;
  }
  return {};
}

// Runs the nodes together with every tensor as an output. Returns how many of them it has settled.
Result<size_t> NodeByNode::take(const Nodes& window, Report& report) {
  const std::vector<Values> given = operands_of(window);
  Attempt attempt{window};
  for (size_t run = 0; is_observed_ && run < invokes_.size(); ++run) attempt.results.push_back(*invokes_[run].results);
  if (!is_observed_) attempt = testbed_.run_on_backend(window, Outputs::all, given);
  if (!attempt.failure.empty()) {
    if (window.size() > 1) return size_t{0};
    if (blames_failures_) {
      report.culprits.push_back({window, attempt.failure, given[0], attempt.has_crashed});
      report.layers.push_back({window[0], {-ErrorFigures::kMostDecibels, 0, kInfinity}, kInfinity});
    }
    attempt.taken.clear();
  }
  if (attempt.results.size() > invokes_.size() && attempt.results[0] == attempt.results[1]) attempt.results.pop_back();

  const std::set<int32_t> taken(attempt.taken.begin(), attempt.taken.end());
  for (size_t position = 0; position < window.size(); ++position) {
    const int node = window[position];
    if (!taken.contains(node)) {
      DEPUTY_TRY(stand_in(node));
      continue;
    }
    Layer layer{node};
    std::optional<Culprit> culprit;
    for (size_t run = 0; run < attempt.results.size() && !culprit; ++run) {
      const Judgement judgement = DEPUTY_TRY(check(node, run, given[run], attempt.results[run], layer));
      if (report.doubt.empty()) report.doubt = judgement.doubt;
      if (judgement.fault.empty()) continue;
      culprit = {{node}, on_run(run) + judgement.fault, given[run]};
      if (window.size() == 1) mistakes_[node] = {run, attempt.results[run]};
    }
    if (culprit && window.size() > 1) {
      suspects_.emplace_back(window.begin(), window.begin() + position + 1);
      return position;
    }
    report.layers.push_back(layer);
    if (culprit) {
      report.culprits.push_back(std::move(*culprit));
      DEPUTY_TRY(stand_in(node));
      continue;
    }
    for (size_t run = 0; run < own_.size(); ++run) {
      for (auto& [tensor, value] : written_by(testbed_.graph(), node, given[run], attempt.results[run]))
        own_[run][tensor] = std::move(value);
    }
  }
  return window.size();
}

Result<Judgement> NodeByNode::check(int node, size_t run, const Values& given, const Values& written,
                                    Layer& layer) const {
  const Graph& graph = testbed_.graph();
  const Values &first = invokes_[invoke_of(run)].operands, &oracles = right_[invoke_of(run)];
  Values operands;
  bool has_oracles_operands = true;
  for (const int tensor : partition_of(graph, node).inputs) {
    if (!given.contains(tensor) && !written.contains(tensor)) continue;
    const arrays::Array& value = operands[tensor] = (given.contains(tensor) ? given : written).at(tensor);
    const bool is_same =
        !graph.tensors[tensor].is_variable && value == (first.contains(tensor) ? first : oracles).at(tensor);
    has_oracles_operands = has_oracles_operands && is_same;
  }
  const Values computed = has_oracles_operands ? Values() : DEPUTY_TRY(judge_.run_oracle({node}, operands));
  const Values &right = has_oracles_operands ? oracles : computed, results = written_by(graph, node, given, written);
  Judgement judgement = DEPUTY_TRY(judge_.judge({node}, operands, results, {.right = &right}));

  // The figures are those of the first invoke, unless a later one is wrong.
  if (run > 0 && judgement.fault.empty()) return judgement;
  layer.ratio = judgement.ratio;
  for (const auto& [tensor, value] : results) {
    if (!right.contains(tensor)) continue;
    const ErrorFigures error = measure(graph.tensors[tensor], right.at(tensor), value);
    if (error.snr_db < layer.error.snr_db) layer.error = error;
    constexpr double kLeastBias = 0.25;  // in steps
    const bool has_bias =
        judge_.bound(tensor).steps > 0 && std::abs(error.mean) > kLeastBias && value.shape.elements() >= 16;
    layer.has_bias = layer.has_bias || has_bias;
  }
  return judgement;
}

Status NodeByNode::stand_in(int node) {
  const std::vector<Values> operands = operands_of({node});
  for (size_t run = 0; run < own_.size(); ++run) {
    for (auto& [tensor, value] : DEPUTY_TRY(judge_.run_oracle({node}, operands[run])))
      own_[run][tensor] = std::move(value);
  }
  return {};
}

}  // namespace deputy::accuracy
