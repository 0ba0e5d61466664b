// Rounding grows through a graph, so a difference at a partition's end proves nothing. It starts a bisection, in which
// small groups of nodes get the oracle's own operands.
#include "deputy/accuracy/verifier.h"
#include "deputy/ops/definition.h"

#include <algorithm>

#include "deputy/accuracy/groups.h"
#include "deputy/accuracy/noise.h"
#include "deputy/ops/work.h"

namespace deputy::accuracy {
namespace {

// Some faults spare the first invoke.
constexpr int kRunsOfATrial = 2;

using Mismatch = std::optional<std::string>;

void update(Values& values, Values newer) {
  newer.merge(values);
  values = std::move(newer);
}

class Bisection {
 public:
  Bisection(Trial& trial, const Accuracy& accuracy, Nodes nodes)
      : trial_(trial), accuracy_(accuracy), shapes_(trial.overlay().tensors()), nodes_(std::move(nodes)) {}

  Status run_oracle(const Values& operands);
  const Values& right() const { return right_; }

  // Within the bounds of one node.
  Mismatch compare_with(const Values& expected, const Values& results, const std::map<int, double>& slack = {}) const;
  std::vector<Fault> find_faults(const Values& results, Backend* instance);

 private:
  int64_t terms(int node) const;
  Result<Values> play(std::span<Step* const> steps, const Values& operands, Noise* noise = nullptr);
  Result<Values> on_oracle(const Nodes& group, Noise* noise = nullptr);
  Mismatch judge(const Nodes& group, const Values& results);
  Mismatch try_on(Backend& instance, const Nodes& group, Values* chain = nullptr);
  Fault shrink(Backend& instance, Fault fault);

  Trial& trial_;
  const Accuracy& accuracy_;
  ops::TensorList shapes_;
  Nodes nodes_;
  std::map<int32_t, Step> oracle_;  // by node
  Values recorded_;                 // the partition's operands, and what the oracle computed from them
  Values right_;                    // what it wrote, variables included
};

int64_t Bisection::terms(int node) const {
  const bool is_static = node >= 0 && trial_.overlay().has_shapes(trial_.graph().nodes[node]);
  return is_static ? ops::terms_of({trial_.graph().nodes[node], shapes_}) : 1;
}

Status Bisection::run_oracle(const Values& operands) {
  for (const int node : nodes_) DEPUTY_TRY(check_comparable(trial_, node));
  Backend* oracle = &trial_.oracle();
  Placed placed = DEPUTY_TRY(trial_.compile({&oracle, 1}, nodes_));
  DEPUTY_REQUIRE(placed.left.empty(), "the oracle {}", placed.left.begin()->second.back().reason);
  for (Step& step : placed.steps) {
    const int32_t node = step.partition.nodes[0];
    oracle_.emplace(node, std::move(step));
  }
  recorded_ = operands;
  right_ = DEPUTY_TRY(on_oracle(nodes_).within("the oracle fails"));
  recorded_.insert(right_.begin(), right_.end());
  return {};
}

// Gives all that the steps write. Only with one node to a step can there be noise.
Result<Values> Bisection::play(std::span<Step* const> steps, const Values& operands, Noise* noise) {
  const Overlay& overlay = trial_.overlay();
  Values written;
  for (Step* step : steps) {
    Values own;
    for (const int tensor : step->partition.inputs) {
      if (overlay.is_constant(tensor)) continue;
      const bool is_computed = written.contains(tensor);
      arrays::Array& value = own[tensor] = (is_computed ? written : operands).at(tensor);
      if (noise == nullptr) continue;
      const int node = step->partition.nodes[0];
      const int64_t before = is_computed || overlay.tensor(tensor).is_variable ? terms(overlay.producer(tensor)) : 0;
      noise->disturb(overlay.tensor(tensor), value,
                     noise->amount_for({trial_.graph().nodes[node], shapes_}, terms(node), before));
    }
    update(written, DEPUTY_TRY(trial_.run(*step, own)));
  }
  return written;
}

Result<Values> Bisection::on_oracle(const Nodes& group, Noise* noise) {
  std::vector<Step*> steps;
  for (const int node : trial_.overlay().in_order(group)) steps.push_back(&oracle_.at(node));
  return play(steps, recorded_, noise);
}

Mismatch Bisection::compare_with(const Values& expected, const Values& results,
                                 const std::map<int, double>& slack) const {
  const Overlay& overlay = trial_.overlay();
  for (const auto& [tensor, value] : results) {
    const auto label = [&, index = tensor] { return trial_.graph().tensor_label(index); };
    if (!expected.contains(tensor)) {
      if (recorded_.contains(tensor)) return format("it wrote to its input, {}", label());
      continue;
    }
    const Difference difference =
        compare(overlay.tensor(tensor), expected.at(tensor), value, accuracy_, terms(overlay.producer(tensor)),
                slack.contains(tensor) ? slack.at(tensor) : 0);
    if (!difference.ok()) return format("{} {}", label(), difference.message);
  }
  return std::nullopt;
}

// Of a group's results on the recorded operands, allowing for as much growth as noise shows.
Mismatch Bisection::judge(const Nodes& group, const Values& results) {
  Values expected;
  const Overlay& overlay = trial_.overlay();
  for (const auto& [tensor, value] : results) {
    const bool is_written =
        overlay.tensor(tensor).is_variable || std::ranges::binary_search(group, overlay.producer(tensor));
    if (is_written && right_.contains(tensor)) expected[tensor] = right_.at(tensor);
  }
  const auto is_state = [&](const auto& result) { return overlay.tensor(result.first).is_variable; };
  if (group != nodes_ && std::ranges::any_of(results, is_state)) {  // which other nodes may change too
    if (Result<Values> alone = on_oracle(group); alone.ok()) expected = std::move(*alone);
  }

  std::map<int, double> slack;
  Mismatch mismatch = compare_with(expected, results);
  for (int pattern = 0; mismatch && pattern < Noise::kPatterns; ++pattern) {
    Noise noise(accuracy_, pattern);
    const Result<Values> moved = on_oracle(group, &noise);
    if (!moved.ok()) continue;  // noise can make an index invalid, and then tells nothing
    for (const auto& [tensor, value] : expected)
      slack[tensor] = std::max(slack[tensor], Noise::kSafetyFactor * distance(value, moved->at(tensor)));
    mismatch = compare_with(expected, results, slack);
  }
  return mismatch;
}

// A group that the backend does not run by itself tells nothing. `chain` gets what the group makes of its values.
Mismatch Bisection::try_on(Backend& instance, const Nodes& group, Values* chain) {
  if (trial_.is_cancelled()) return std::nullopt;
  Backend* backend = &instance;
  Result<Placed> placed = trial_.compile({&backend, 1}, group);
  std::vector<Step*> steps;
  if (placed.ok() && placed->left.empty()) {
    for (Step& step : placed->steps) steps.push_back(&step);
  }
  Values previous;
  for (int run = 0; run < kRunsOfATrial && !steps.empty(); ++run) {
    Result<Values> results = play(steps, recorded_);
    if (!results.ok()) {
      steps.clear();
    } else if (*results != previous) {
      if (Mismatch mismatch = judge(group, *results)) return mismatch;
      previous = std::move(*results);
    }
  }
  if (chain == nullptr) return std::nullopt;
  Result<Values> next = play(steps.empty() ? std::vector{&oracle_.at(group[0])} : steps, *chain);
  if (!next.ok()) next = on_oracle(group);
  if (next.ok()) update(*chain, std::move(*next));
  return std::nullopt;
}

// Takes out ever shorter runs of nodes, for as long as the rest is wrong.
Fault Bisection::shrink(Backend& instance, Fault fault) {
  for (size_t run = fault.nodes.size() / 2; run > 0;) {
    Mismatch mismatch;
    for (Nodes& smaller : without_runs(fault.nodes, run)) {
      mismatch = try_on(instance, smaller);
      if (!mismatch) continue;
      fault = {std::move(smaller), *mismatch};
      break;
    }
    run = mismatch ? std::min(run, fault.nodes.size() / 2) : run / 2;
  }
  return fault;
}

std::vector<Fault> Bisection::find_faults(const Values& results, Backend* instance) {
  std::vector<Fault> faults;
  if (instance != nullptr) {
    Values apart = recorded_;
    const Nodes order = trial_.overlay().in_order(nodes_);
    for (const int node : order) {
      if (const Mismatch mismatch = try_on(*instance, {node}, &apart)) faults.push_back({{node}, *mismatch});
    }
    // Right nodes that give the same together as apart are right together.
    std::erase_if(apart, [&](const auto& value) { return !right_.contains(value.first); });
    if (!faults.empty() || !compare_with(apart, results)) return faults;

    for (const Nodes& group : neighbourhoods(trial_.graph(), order)) {
      const auto explains = [&](const Fault& fault) { return std::ranges::includes(group, fault.nodes); };
      if (std::ranges::any_of(faults, explains)) continue;
      if (const Mismatch mismatch = try_on(*instance, group)) faults.push_back(shrink(*instance, {group, *mismatch}));
    }
    if (!faults.empty()) return faults;
  }
  const Mismatch mismatch = judge(nodes_, results);
  if (!mismatch) return {};
  // One that a fresh instance does not show comes from this one's past, and no node can be cleared.
  const Fault whole{nodes_, *mismatch};
  return {instance != nullptr && try_on(*instance, nodes_) ? shrink(*instance, whole) : whole};
}

}  // namespace

Status check_comparable(Trial& trial, int node) {
  DEPUTY_REQUIRE(!ops::traits_of(trial.graph().nodes[node]).is_random, "{} is random", trial.graph().node_label(node));
  DEPUTY_REQUIRE(trial.oracle_runs(node), "the oracle does not run {}", trial.graph().node_label(node));
  return {};
}

Result<Verification> OracleVerifier::check(Trial& trial, const Partition& partition, const Values& operands,
                                           const Values& results) const {
  Nodes nodes = partition.nodes;
  std::ranges::sort(nodes);
  std::shared_ptr<Backend> instance;
  Bisection bisection(trial, accuracy_, nodes);
  DEPUTY_TRY(bisection.run_oracle(operands));
  if (!bisection.compare_with(bisection.right(), results)) return Verification();

  if (const auto made = nodes.size() > 1 ? make_instance_() : instance; made.ok()) instance = *made;
  Verification verification{bisection.find_faults(results, instance.get())};
  for (const auto& [tensor, value] : results) {
    if (bisection.right().contains(tensor)) verification.right[tensor] = bisection.right().at(tensor);
  }
  return verification;
}

}  // namespace deputy::accuracy
