#include "deputy/autotune/search.h"

#include <algorithm>

#include "deputy/accuracy/trial_testbed.h"

namespace deputy::autotune {
namespace {

using Timing = Outcome::Timing;

// Smaller gains are noise, or less than it costs to divide the baseline's partition.
constexpr double kLeastShare = 0.03, kLeastShareTogether = 0.01;
constexpr int64_t kLeastGainNs = 1000;

constexpr int64_t kSearchNs = 10'000'000'000;  // for timing one candidate's nodes singly
constexpr int kMostRetrials = 3;               // each without the nodes that it got wrong

int64_t gain_of(const Timing& timing) { return timing.baseline_ns - timing.ns; }

bool wins(const Timing& timing, double share = kLeastShare) {
  return gain_of(timing) >= kLeastGainNs &&
         static_cast<double>(gain_of(timing)) >= share * static_cast<double>(timing.baseline_ns);
}

Nodes sorted(Nodes nodes) {
  std::ranges::sort(nodes);
  return nodes;
}

// The runs of `order` whose gains sum highest, when each run costs `entry`.
std::vector<Nodes> best_runs(const Nodes& order, const std::vector<double>& gains, double entry) {
  std::vector<double> inside{-entry}, outside{0};  // the best sums so far, with a run open or not
  for (const double gain : gains) {
    const double open = std::max(inside.back(), outside.back() - entry) + gain;
    outside.push_back(std::max(outside.back(), inside.back()));
    inside.push_back(open);
  }
  std::vector<Nodes> runs;
  bool is_open = false;
  for (size_t i = order.size(); i > 0; --i) {
    const bool was_open = is_open;
    is_open = inside[i] > outside[i] - (was_open ? entry : 0);
    if (is_open && !was_open) runs.emplace_back();
    if (is_open) runs.back().push_back(order[i - 1]);
  }
  std::ranges::for_each(runs, std::ranges::sort);
  std::ranges::reverse(runs);
  return runs;
}

class Search {
 public:
  Search(Trial& trial, const SearchSpace& space) : trial_(trial), space_(space), denials_(space.candidates.size()) {}

  Outcome run(std::span<const int32_t> nodes) &&;

 private:
  Nodes timeable(std::span<const int32_t> nodes);
  Status start_baseline();
  Status try_candidate(int candidate, const Nodes& nodes, int retrials);
  Result<Timing> time(int candidate, const Nodes& nodes);
  std::vector<Timing> time_parts(const Timing& whole, const Nodes& order);
  void check_winner(Timing timing, int retrials);
  void resolve_overlaps();
  void confirm(const Nodes& nodes);

  const BackendPolicy& policy_of(int candidate) const { return space_.candidates[candidate].backend->policy(); }
  std::string figures(const Timing& timing) const;
  void deny(int candidate, const Nodes& nodes, const std::string& reason);

  Trial& trial_;
  const SearchSpace& space_;
  std::vector<std::shared_ptr<Backend>> baseline_instances_;
  std::vector<Backend*> baseline_;
  std::map<int, std::shared_ptr<Backend>> instances_;    // by candidate
  std::vector<std::map<int32_t, std::string>> denials_;  // by candidate and node
  int64_t end_of_search_ = 0;
  Outcome outcome_;
};

std::string Search::figures(const Timing& timing) const {
  return format("{:.3g} ms, against {:.3g} ms on {}", static_cast<double>(timing.ns) / 1e6,
                static_cast<double>(timing.baseline_ns) / 1e6, baseline_[0]->name());
}

void Search::deny(int candidate, const Nodes& nodes, const std::string& reason) {
  for (const int node : nodes) denials_[candidate][node] = reason;
}

// Gives the nodes that can be timed. One that not even the oracle runs is left to whoever claims it.
Nodes Search::timeable(std::span<const int32_t> nodes) {
  Nodes timed;
  const Overlay& overlay = trial_.overlay();
  const auto is_plain = [&](int tensor) { return tensor == kAbsent || bit_width(overlay.tensor(tensor).type) > 0; };
  for (const int index : nodes) {
    const Node& node = trial_.graph().nodes[index];
    const char* reason = nullptr;
    if (node.code == OpCode::stablehlo_composite) {
      reason = "auto times the parts of a composite";
    } else if (!trial_.oracle_runs(index)) {
      continue;
    } else if (!overlay.has_shapes(node) || !std::ranges::all_of(node.inputs, is_plain)) {
      reason = "auto cannot time a node whose sizes are known only at run time";
    } else if (!accuracy::check_comparable(trial_, index).ok()) {
      reason = "auto cannot check a random node";
    }
    if (reason == nullptr) timed.push_back(index);
    for (int candidate = 0; reason != nullptr && candidate < std::ssize(denials_); ++candidate)
      deny(candidate, {index}, reason);
  }
  return timed;
}

Status Search::start_baseline() {
  if (!baseline_.empty()) return {};
  baseline_instances_.clear();
  for (const Candidate& entry : space_.baseline) baseline_instances_.push_back(DEPUTY_TRY(entry.make_instance()));
  for (const auto& instance : baseline_instances_) baseline_.push_back(instance.get());
  baseline_.push_back(&trial_.oracle());
  return {};
}

Result<Timing> Search::time(int candidate, const Nodes& nodes) {
  Backend* instance = instances_.at(candidate).get();
  Placed ours = DEPUTY_TRY(trial_.compile({&instance, 1}, nodes));
  DEPUTY_REQUIRE(ours.left.empty(), "{}", ours.left.begin()->second.back().reason);
  Placed theirs = DEPUTY_TRY(trial_.compile(baseline_, nodes));
  const Times times = DEPUTY_TRY(time_both(trial_, space_.clock, ours.steps, theirs.steps));
  return Timing{candidate, nodes, times.ns, times.baseline_ns};
}

// Each node alone pays for entering the backend, and the partition pays once: the difference tells that cost.
std::vector<Timing> Search::time_parts(const Timing& whole, const Nodes& order) {
  if (order.size() < 2) return {};
  std::vector<std::optional<Timing>> singles;
  double sum = 0, baseline_sum = 0, least = 0;
  for (const int node : order) {
    if (space_.clock() > end_of_search_) return {};
    const Result<Timing> timing = time(whole.candidate, {node});
    if (!singles.emplace_back(timing.ok() ? std::optional(*timing) : std::nullopt)) continue;
    const auto ns = static_cast<double>(timing->ns);
    least = sum == 0 ? ns : std::min(least, ns);
    sum += ns;
    baseline_sum += static_cast<double>(timing->baseline_ns);
  }
  const double entry =
      std::clamp((sum - static_cast<double>(whole.ns)) / static_cast<double>(order.size() - 1), 0.0, least);
  const double fused = std::min(1.0, static_cast<double>(whole.baseline_ns) / std::max(baseline_sum, 1.0));
  std::vector<double> gains;
  gains.reserve(singles.size());
  for (const std::optional<Timing>& timing : singles)
    gains.push_back(
        timing ? fused * static_cast<double>(timing->baseline_ns) - (static_cast<double>(timing->ns) - entry) : 0);

  std::vector<Timing> parts;
  for (const Nodes& run : best_runs(order, gains, entry)) {
    if (run.size() == order.size() || std::ssize(run) < policy_of(whole.candidate).min_nodes) continue;
    if (const Result<Timing> timing = time(whole.candidate, run); timing.ok()) parts.push_back(*timing);
  }
  return parts;
}

Status Search::try_candidate(int candidate, const Nodes& nodes, int retrials) {
  Backend* instance = instances_.at(candidate).get();
  std::vector<Nodes> partitions;
  {
    const Placed claimed = DEPUTY_TRY(trial_.compile({&instance, 1}, nodes));
    for (const auto& [node, declined] : claimed.left) deny(candidate, {node}, declined.back().reason);
    for (const Step& step : claimed.steps) partitions.push_back(step.partition.nodes);
  }
  const BackendPolicy& policy = policy_of(candidate);
  for (const Nodes& order : partitions) {
    DEPUTY_TRY(start_baseline());
    const Result<Timing> whole =
        std::ssize(order) >= policy.min_nodes
            ? time(candidate, sorted(order))
            : Error("its partition of {} is below min_nodes={}", count_of(order.size(), "node"), policy.min_nodes);
    deny(candidate, order,
         whole.ok() ? format("its partition of {} takes {}", count_of(order.size(), "node"), figures(*whole))
                    : whole.error().message());
    if (!whole.ok()) continue;

    std::vector<Timing> timings = time_parts(*whole, order);
    std::ranges::stable_sort(timings, std::greater(), gain_of);
    int64_t gain_of_parts = 0;
    for (int rank = 0; rank < std::min<int64_t>(std::ssize(timings), policy.max_partitions); ++rank)
      gain_of_parts += wins(timings[rank]) ? gain_of(timings[rank]) : 0;
    const bool is_best_whole = wins(*whole) && gain_of(*whole) >= gain_of_parts;
    timings.insert(timings.begin(), *whole);
    for (size_t i = 0; i < timings.size(); ++i) {
      const bool is_winner = wins(timings[i]) && is_best_whole == (i == 0);
      is_winner ? check_winner(timings[i], retrials) : outcome_.timings.push_back(timings[i]);
    }
  }
  return {};
}

// If some nodes are wrong, the others may still win.
void Search::check_winner(Timing timing, int retrials) {
  const Candidate& entry = space_.candidates[timing.candidate];
  const auto find_faults = [&]() -> Result<std::vector<Fault>> {
    Backend* instance = instances_.at(timing.candidate).get();
    Placed placed = DEPUTY_TRY(trial_.compile({&instance, 1}, timing.nodes));
    std::vector<Fault> faults;
    for (Step& step : placed.steps) {
      const Values operands = trial_.seeded_operands(step.partition);
      const Values results = DEPUTY_TRY(trial_.run(step, operands));
      accuracy::OracleVerifier verifier(entry.make_instance, entry.accuracy);
      Verification verification = DEPUTY_TRY(verifier.check(trial_, {step, operands, results}));
      DEPUTY_REQUIRE(verification.doubt.empty() || !verification.faults.empty(), "{}", verification.doubt);
      std::ranges::move(verification.faults, std::back_inserter(faults));
    }
    return faults;
  };
  const Result<std::vector<Fault>> faults = find_faults();
  timing.is_kept = faults.ok() && faults->empty() ? 1 : 0;
  outcome_.timings.push_back(timing);
  if (timing.is_kept != 0) return;
  if (!faults.ok()) return deny(timing.candidate, timing.nodes, "could not be checked: " + faults.error().message());

  deny(timing.candidate, timing.nodes, "its partition gave a wrong result");
  for (const Fault& fault : *faults) {
    deny(timing.candidate, fault.nodes, "gave a wrong result: " + fault.message);
    std::erase_if(timing.nodes, [&](int node) { return std::ranges::count(fault.nodes, node) > 0; });
  }
  if (retrials > 0 && !timing.nodes.empty() && !try_candidate(timing.candidate, timing.nodes, retrials - 1).ok())
    outcome_.is_lasting = false;
}

// The candidate that gains most in all has the first pick.
void Search::resolve_overlaps() {
  std::vector<Timing*> winners;
  for (Timing& timing : outcome_.timings) {
    if (timing.is_kept != 0) winners.push_back(&timing);
  }
  std::ranges::stable_sort(winners, std::greater(), [](const Timing* timing) { return gain_of(*timing); });
  std::vector<int64_t> totals(denials_.size());
  std::vector<int> counts(denials_.size());
  for (const Timing* timing : winners) {
    if (counts[timing->candidate]++ < policy_of(timing->candidate).max_partitions)
      totals[timing->candidate] += gain_of(*timing);
  }
  std::ranges::stable_sort(winners, std::greater(), [&](const Timing* timing) { return totals[timing->candidate]; });

  std::ranges::fill(counts, 0);
  std::map<int32_t, int> owners;
  for (Timing* timing : winners) {
    const int limit = policy_of(timing->candidate).max_partitions;
    const auto taken = std::ranges::find_if(timing->nodes, [&](int node) { return owners.contains(node); });
    if (taken == timing->nodes.end() && counts[timing->candidate]++ < limit) {
      for (const int node : timing->nodes) owners[node] = timing->candidate;
      for (const int node : timing->nodes) denials_[timing->candidate].erase(node);
      continue;
    }
    timing->is_kept = 0;
    const std::string rival = taken != timing->nodes.end()
                                  ? space_.candidates[owners[*taken]].backend->name() + " gains more"
                                  : format("is past max_partitions={}", limit);
    deny(timing->candidate, timing->nodes, format("its partition takes {}, but {}", figures(*timing), rival));
  }
}

// Partitions that win alone may lose together, as the baseline can no longer fuse across them.
void Search::confirm(const Nodes& nodes) {
  std::vector<Backend*> backends;
  Denylist denied;
  for (const auto& [candidate, instance] : instances_) {
    backends.push_back(instance.get());
    denied[instance.get()] = denials_[candidate];
  }
  backends.insert(backends.end(), baseline_.begin(), baseline_.end());
  Result<Placed> mixed = trial_.compile(backends, nodes, denied);
  Result<Placed> plain = trial_.compile(baseline_, nodes);
  if (!mixed.ok() || !plain.ok()) return;
  const Result<Times> times = time_both(trial_, space_.clock, mixed->steps, plain->steps);
  if (!times.ok()) return;  // the others may not suit made-up inputs

  Timing together{Outcome::kTogether, nodes, times->ns, times->baseline_ns};
  together.is_kept = wins(together, kLeastShareTogether) ? 1 : 0;
  for (Timing& timing : outcome_.timings) {
    if (together.is_kept != 0 || std::exchange(timing.is_kept, 0) == 0) continue;
    deny(timing.candidate, timing.nodes, "its partition wins alone, but with it the graph takes " + figures(together));
  }
  outcome_.timings.push_back(together);
}

Outcome Search::run(std::span<const int32_t> nodes) && {
  const Nodes timed = timeable(nodes);
  for (int candidate = 0; !timed.empty() && candidate < std::ssize(denials_); ++candidate) {
    deny(candidate, timed, "it was not timed");
    end_of_search_ = space_.clock() + kSearchNs;
    const Status status = [&]() -> Status {
      auto instance = DEPUTY_TRY(space_.candidates[candidate].make_instance());
      instances_[candidate] = std::move(instance);
      return try_candidate(candidate, timed, kMostRetrials);
    }();
    if (status.ok()) continue;
    deny(candidate, timed, "could not be timed: " + status.error().message());
    outcome_.is_lasting = false;
  }
  resolve_overlaps();
  const auto is_kept_part = [&](const Timing& timing) { return timing.is_kept != 0 && timing.nodes != timed; };
  if (std::ranges::any_of(outcome_.timings, is_kept_part)) confirm(timed);

  for (int candidate = 0; candidate < std::ssize(denials_); ++candidate) {
    std::map<std::string, Nodes> by_reason;
    for (const auto& [node, reason] : denials_[candidate]) by_reason[reason].push_back(node);
    for (auto& [reason, lost] : by_reason) outcome_.denials.push_back({candidate, std::move(lost), reason});
  }
  outcome_.is_lasting = outcome_.is_lasting && !trial_.is_cancelled();
  return std::move(outcome_);
}

}  // namespace

Outcome search(Trial& trial, const SearchSpace& space, std::span<const int32_t> nodes) {
  return Search(trial, space).run(nodes);
}

}  // namespace deputy::autotune
