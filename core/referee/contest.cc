#include "deputy/referee/contest.h"

#include <algorithm>

namespace deputy::referee {
namespace {

using Heat = Outcome::Heat;

// Smaller gains are noise, or less than it costs to divide the baseline's partition.
constexpr double kLeastShare = 0.03, kLeastShareTogether = 0.01;
constexpr int64_t kLeastGainNs = 1000;

constexpr int64_t kSearchNs = 10'000'000'000;  // for timing one contestant's nodes singly
constexpr int kMostRetrials = 3;               // each without the nodes that it got wrong

int64_t gain_of(const Heat& heat) { return heat.baseline_ns - heat.ns; }

bool wins(const Heat& heat, double share = kLeastShare) {
  return gain_of(heat) >= kLeastGainNs &&
         static_cast<double>(gain_of(heat)) >= share * static_cast<double>(heat.baseline_ns);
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

class Contest {
 public:
  Contest(Trial& trial, const Field& field) : trial_(trial), field_(field), losses_(field.contestants.size()) {}

  Outcome hold(std::span<const int32_t> nodes) &&;

 private:
  Nodes admit(std::span<const int32_t> nodes);
  Status start_baseline();
  Status enter(int contestant, const Nodes& nodes, int retrials);
  Result<Heat> time(int contestant, const Nodes& nodes);
  std::vector<Heat> time_parts(const Heat& whole, const Nodes& order);
  void check_winner(Heat heat, int retrials);
  void settle();
  void confirm(const Nodes& nodes);

  const BackendPolicy& policy_of(int contestant) const { return field_.contestants[contestant].backend->policy(); }
  std::string figures(const Heat& heat) const;
  void lose(int contestant, const Nodes& nodes, const std::string& reason);

  Trial& trial_;
  const Field& field_;
  std::vector<std::shared_ptr<Backend>> baseline_twins_;
  std::vector<Backend*> baseline_;
  std::map<int, std::shared_ptr<Backend>> twins_;       // by contestant
  std::vector<std::map<int32_t, std::string>> losses_;  // by contestant and node
  int64_t end_of_search_ = 0;
  Outcome outcome_;
};

std::string Contest::figures(const Heat& heat) const {
  return format("{:.3g} ms, against {:.3g} ms on {}", static_cast<double>(heat.ns) / 1e6,
                static_cast<double>(heat.baseline_ns) / 1e6, baseline_[0]->name());
}

void Contest::lose(int contestant, const Nodes& nodes, const std::string& reason) {
  for (const int node : nodes) losses_[contestant][node] = reason;
}

// Gives the nodes that can be timed. One that not even the oracle runs is left to whoever claims it.
Nodes Contest::admit(std::span<const int32_t> nodes) {
  Nodes admitted;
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
    } else if (!check_comparable(trial_, index).ok()) {
      reason = "auto cannot check a random node";
    }
    if (reason == nullptr) admitted.push_back(index);
    for (int contestant = 0; reason != nullptr && contestant < std::ssize(losses_); ++contestant)
      lose(contestant, {index}, reason);
  }
  return admitted;
}

Status Contest::start_baseline() {
  if (!baseline_.empty()) return {};
  baseline_twins_.clear();
  for (const Entrant& entrant : field_.baseline) baseline_twins_.push_back(DEPUTY_TRY(entrant.make_twin()));
  for (const auto& twin : baseline_twins_) baseline_.push_back(twin.get());
  baseline_.push_back(&trial_.oracle());
  return {};
}

Result<Heat> Contest::time(int contestant, const Nodes& nodes) {
  Backend* twin = twins_.at(contestant).get();
  Placed ours = DEPUTY_TRY(trial_.compile({&twin, 1}, nodes));
  DEPUTY_REQUIRE(ours.left.empty(), "{}", ours.left.begin()->second.back().reason);
  Placed theirs = DEPUTY_TRY(trial_.compile(baseline_, nodes));
  const Times times = DEPUTY_TRY(race(trial_, field_.clock, ours.steps, theirs.steps));
  return Heat{contestant, nodes, times.ns, times.baseline_ns};
}

// Each node alone pays for entering the backend, and the partition pays once: the difference tells that cost.
std::vector<Heat> Contest::time_parts(const Heat& whole, const Nodes& order) {
  if (order.size() < 2) return {};
  std::vector<std::optional<Heat>> singles;
  double sum = 0, baseline_sum = 0, least = 0;
  for (const int node : order) {
    if (field_.clock() > end_of_search_) return {};
    const Result<Heat> heat = time(whole.contestant, {node});
    if (!singles.emplace_back(heat.ok() ? std::optional(*heat) : std::nullopt)) continue;
    const auto ns = static_cast<double>(heat->ns);
    least = sum == 0 ? ns : std::min(least, ns);
    sum += ns;
    baseline_sum += static_cast<double>(heat->baseline_ns);
  }
  const double entry =
      std::clamp((sum - static_cast<double>(whole.ns)) / static_cast<double>(order.size() - 1), 0.0, least);
  const double fused = std::min(1.0, static_cast<double>(whole.baseline_ns) / std::max(baseline_sum, 1.0));
  std::vector<double> gains;
  gains.reserve(singles.size());
  for (const std::optional<Heat>& heat : singles)
    gains.push_back(heat ? fused * static_cast<double>(heat->baseline_ns) - (static_cast<double>(heat->ns) - entry)
                         : 0);

  std::vector<Heat> parts;
  for (const Nodes& run : best_runs(order, gains, entry)) {
    if (run.size() == order.size() || std::ssize(run) < policy_of(whole.contestant).min_nodes) continue;
    if (const Result<Heat> heat = time(whole.contestant, run); heat.ok()) parts.push_back(*heat);
  }
  return parts;
}

Status Contest::enter(int contestant, const Nodes& nodes, int retrials) {
  Backend* twin = twins_.at(contestant).get();
  std::vector<Nodes> partitions;
  {
    const Placed claimed = DEPUTY_TRY(trial_.compile({&twin, 1}, nodes));
    for (const auto& [node, declined] : claimed.left) lose(contestant, {node}, declined.back().reason);
    for (const Step& step : claimed.steps) partitions.push_back(step.partition.nodes);
  }
  const BackendPolicy& policy = policy_of(contestant);
  for (const Nodes& order : partitions) {
    DEPUTY_TRY(start_baseline());
    const Result<Heat> whole =
        std::ssize(order) >= policy.min_nodes
            ? time(contestant, sorted(order))
            : Error("its partition of {} is below min_nodes={}", count_of(order.size(), "node"), policy.min_nodes);
    lose(contestant, order,
         whole.ok() ? format("its partition of {} takes {}", count_of(order.size(), "node"), figures(*whole))
                    : whole.error().message());
    if (!whole.ok()) continue;

    std::vector<Heat> heats = time_parts(*whole, order);
    std::ranges::stable_sort(heats, std::greater(), gain_of);
    int64_t gain_of_parts = 0;
    for (int rank = 0; rank < std::min<int64_t>(std::ssize(heats), policy.max_partitions); ++rank)
      gain_of_parts += wins(heats[rank]) ? gain_of(heats[rank]) : 0;
    const bool is_best_whole = wins(*whole) && gain_of(*whole) >= gain_of_parts;
    heats.insert(heats.begin(), *whole);
    for (size_t i = 0; i < heats.size(); ++i) {
      const bool is_winner = wins(heats[i]) && is_best_whole == (i == 0);
      is_winner ? check_winner(heats[i], retrials) : outcome_.heats.push_back(heats[i]);
    }
  }
  return {};
}

// If some nodes are wrong, the others may still win.
void Contest::check_winner(Heat heat, int retrials) {
  const Entrant& entrant = field_.contestants[heat.contestant];
  const auto find_faults = [&]() -> Result<std::vector<Fault>> {
    Backend* twin = twins_.at(heat.contestant).get();
    Placed placed = DEPUTY_TRY(trial_.compile({&twin, 1}, heat.nodes));
    std::vector<Fault> faults;
    for (Step& step : placed.steps) {
      const Values operands = trial_.seeded_operands(step.partition);
      const Values results = DEPUTY_TRY(trial_.run(step, operands));
      const OracleVerifier verifier(entrant.make_twin, entrant.accuracy);
      Verification verification = DEPUTY_TRY(verifier.check(trial_, step.partition, operands, results));
      std::ranges::move(verification.faults, std::back_inserter(faults));
    }
    return faults;
  };
  const Result<std::vector<Fault>> faults = find_faults();
  heat.is_kept = faults.ok() && faults->empty() ? 1 : 0;
  outcome_.heats.push_back(heat);
  if (heat.is_kept != 0) return;
  if (!faults.ok()) return lose(heat.contestant, heat.nodes, "could not be checked: " + faults.error().message());

  lose(heat.contestant, heat.nodes, "its partition gave a wrong result");
  for (const Fault& fault : *faults) {
    lose(heat.contestant, fault.nodes, "gave a wrong result: " + fault.message);
    std::erase_if(heat.nodes, [&](int node) { return std::ranges::count(fault.nodes, node) > 0; });
  }
  if (retrials > 0 && !heat.nodes.empty() && !enter(heat.contestant, heat.nodes, retrials - 1).ok())
    outcome_.is_lasting = false;
}

// The contestant that gains most in all has the first pick.
void Contest::settle() {
  std::vector<Heat*> winners;
  for (Heat& heat : outcome_.heats) {
    if (heat.is_kept != 0) winners.push_back(&heat);
  }
  std::ranges::stable_sort(winners, std::greater(), [](const Heat* heat) { return gain_of(*heat); });
  std::vector<int64_t> totals(losses_.size());
  std::vector<int> counts(losses_.size());
  for (const Heat* heat : winners) {
    if (counts[heat->contestant]++ < policy_of(heat->contestant).max_partitions)
      totals[heat->contestant] += gain_of(*heat);
  }
  std::ranges::stable_sort(winners, std::greater(), [&](const Heat* heat) { return totals[heat->contestant]; });

  std::ranges::fill(counts, 0);
  std::map<int32_t, int> owners;
  for (Heat* heat : winners) {
    const int limit = policy_of(heat->contestant).max_partitions;
    const auto taken = std::ranges::find_if(heat->nodes, [&](int node) { return owners.contains(node); });
    if (taken == heat->nodes.end() && counts[heat->contestant]++ < limit) {
      for (const int node : heat->nodes) owners[node] = heat->contestant;
      for (const int node : heat->nodes) losses_[heat->contestant].erase(node);
      continue;
    }
    heat->is_kept = 0;
    const std::string rival = taken != heat->nodes.end()
                                  ? field_.contestants[owners[*taken]].backend->name() + " gains more"
                                  : format("is past max_partitions={}", limit);
    lose(heat->contestant, heat->nodes, format("its partition takes {}, but {}", figures(*heat), rival));
  }
}

// Partitions that win alone may lose together, as the baseline can no longer fuse across them.
void Contest::confirm(const Nodes& nodes) {
  std::vector<Backend*> backends;
  Denylist denied;
  for (const auto& [contestant, twin] : twins_) {
    backends.push_back(twin.get());
    denied[twin.get()] = losses_[contestant];
  }
  backends.insert(backends.end(), baseline_.begin(), baseline_.end());
  Result<Placed> mixed = trial_.compile(backends, nodes, denied);
  Result<Placed> plain = trial_.compile(baseline_, nodes);
  if (!mixed.ok() || !plain.ok()) return;
  const Result<Times> times = race(trial_, field_.clock, mixed->steps, plain->steps);
  if (!times.ok()) return;  // the others may not suit made-up inputs

  Heat together{Outcome::kTogether, nodes, times->ns, times->baseline_ns};
  together.is_kept = wins(together, kLeastShareTogether) ? 1 : 0;
  for (Heat& heat : outcome_.heats) {
    if (together.is_kept != 0 || std::exchange(heat.is_kept, 0) == 0) continue;
    lose(heat.contestant, heat.nodes, "its partition wins alone, but with it the graph takes " + figures(together));
  }
  outcome_.heats.push_back(together);
}

Outcome Contest::hold(std::span<const int32_t> nodes) && {
  const Nodes admitted = admit(nodes);
  for (int contestant = 0; !admitted.empty() && contestant < std::ssize(losses_); ++contestant) {
    lose(contestant, admitted, "it was not timed");
    end_of_search_ = field_.clock() + kSearchNs;
    const Status status = [&]() -> Status {
      auto twin = DEPUTY_TRY(field_.contestants[contestant].make_twin());
      twins_[contestant] = std::move(twin);
      return enter(contestant, admitted, kMostRetrials);
    }();
    if (status.ok()) continue;
    lose(contestant, admitted, "could not be timed: " + status.error().message());
    outcome_.is_lasting = false;
  }
  settle();
  const auto is_kept_part = [&](const Heat& heat) { return heat.is_kept != 0 && heat.nodes != admitted; };
  if (std::ranges::any_of(outcome_.heats, is_kept_part)) confirm(admitted);

  for (int contestant = 0; contestant < std::ssize(losses_); ++contestant) {
    std::map<std::string, Nodes> by_reason;
    for (const auto& [node, reason] : losses_[contestant]) by_reason[reason].push_back(node);
    for (auto& [reason, lost] : by_reason) outcome_.losses.push_back({contestant, std::move(lost), reason});
  }
  outcome_.is_lasting = outcome_.is_lasting && !trial_.is_cancelled();
  return std::move(outcome_);
}

}  // namespace

Outcome hold_contest(Trial& trial, const Field& field, std::span<const int32_t> nodes) {
  return Contest(trial, field).hold(nodes);
}

}  // namespace deputy::referee
