#include "deputy/accuracy/default_check.h"

#include <bit>
#include <set>

#include "deputy/accuracy/fingerprint.h"
#include "deputy/accuracy/garbage.h"
#include "deputy/accuracy/screen.h"
#include "deputy/accuracy/trial_testbed.h"
#include "deputy/platform/disk_cache.h"

namespace deputy::accuracy {
namespace {

DiskCache::Kind verdicts{"deputy verdict 1", ".verdict", "the verdicts on backends", 16 << 20};

struct StoredVerdict {
  std::vector<Fault> faults;
  std::string doubt;
  DEPUTY_FIELDS(faults, doubt)
};

// Some faults need size, so a verdict holds only until the tensors have doubled.
int size_class_of(const ObservedRun& run) {
  size_t largest = 0;
  for (const Values* values : {&run.operands, &run.results}) {
    for (const auto& [tensor, value] : *values) largest = std::max(largest, value.bytes.size());
  }
  return static_cast<int>(std::bit_width(largest));
}

// The bound for 16 bits admits zeros in place of any float below 0.002. Nobody has asked for that bound here, so it
// does not excuse a node that has cost the partition its result.
void blame_lost_signal(const Graph& graph, const ObservedRun& run, Report& report) {
  const auto is_lost = [&](int tensor, const ErrorFigures& error) {
    const Tensor& details = graph.tensors[tensor];
    return arrays::is_floating(details.type) && error.is_garbage() && error.largest > Accuracy().bound(details).share;
  };
  const auto is_lost_result = [&](const auto& result) {
    const auto& [tensor, value] = result;
    return is_lost(tensor, measure(graph.tensors[tensor], report.right.at(tensor), value));
  };
  if (std::ranges::none_of(run.results, is_lost_result)) return;
  for (const Layer& layer : report.layers) {
    const std::vector<int32_t>& outputs = graph.nodes[layer.node].outputs;
    if (!outputs.empty() && is_lost(outputs[0], layer.error))
      report.culprits.push_back(
          {{layer.node}, graph.tensor_label(outputs[0]) + " has an error as large as its signal"});
  }
}

class DefaultVerifier final : public Verifier {
 public:
  explicit DefaultVerifier(DefaultCheck check) : check_(std::move(check)), cache_(verdicts, check_.cache) {}

  Result<Verification> check(Trial& trial, const ObservedRun& run) override {
    const Partition& partition = run.step.partition;
    const std::string place = format("{} {} {}", trial.overlay().index(), join(partition.nodes), size_class_of(run));
    if (!run.is_suspect && passed_.contains(place)) return Verification();
    for (const int node : partition.nodes) DEPUTY_TRY(check_comparable(trial, node));

    const std::string key = key_for(trial, place);
    std::optional<StoredVerdict> stored = run.is_suspect ? std::nullopt : recall(key, partition);
    if (stored && stored->faults.empty()) {
      passed_.insert(place);
      return Verification{.doubt = stored->doubt};
    }
    const std::shared_ptr<Backend> fast = DEPUTY_TRY(check_.make_fast());
    Screening screening = DEPUTY_TRY(screen(trial, *fast, check_.accuracy, run));
    if (stored) return Verification{std::move(stored->faults), std::move(screening.expected)};

    Verification verification =
        screening.is_passed ? Verification{.is_telling = screening.is_telling} : DEPUTY_TRY(ask_oracle(trial, run));
    const auto is_blank = [](const auto& operand) { return is_uniform(operand.second); };
    if (!run.operands.empty() && std::ranges::all_of(run.operands, is_blank)) verification.is_telling = false;
    if (trial.is_cancelled() || (verification.faults.empty() && !verification.is_telling)) return verification;

    if (verification.faults.empty()) passed_.insert(place);
    wire::Buffer entry;
    wire::put(entry, StoredVerdict{verification.faults, verification.doubt});
    if (!key.empty()) cache_.store(key, entry);
    return verification;
  }

 private:
  Result<Verification> ask_oracle(Trial& trial, const ObservedRun& run) const {
    Report report = DEPUTY_TRY(search_run(trial, check_.make_instance, check_.accuracy, run));
    if (report.culprits.empty()) blame_lost_signal(trial.graph(), run, report);
    return conclude(std::move(report), run);
  }

  std::string key_for(const Trial& trial, const std::string& place) {
    if (!cache_.is_on()) return "";
    if (!identity_) identity_ = check_.identify();
    if (identity_->empty()) return "";
    std::string& graph = fingerprints_[&trial.graph()];
    if (graph.empty()) graph = fingerprint(trial.graph(), trial.graph().tensors);
    const std::string facts = format("{}\n{}\n{}", *identity_, graph, place);
    return digest_of(std::as_bytes(std::span(facts)));
  }

  std::optional<StoredVerdict> recall(const std::string& key, const Partition& partition) const {
    const auto entry = key.empty() ? std::nullopt : cache_.load(key);
    if (!entry) return std::nullopt;
    const auto fits = [&](const Fault& fault) {
      const auto is_member = [&](int node) { return std::ranges::count(partition.nodes, node) > 0; };
      return !fault.nodes.empty() && std::ranges::all_of(fault.nodes, is_member);
    };
    StoredVerdict stored;
    Bytes rest = *entry;
    const bool is_valid = wire::take(rest, stored) && rest.empty() && std::ranges::all_of(stored.faults, fits);
    return is_valid ? std::optional(stored) : std::nullopt;
  }

  DefaultCheck check_;
  DiskCache cache_;
  std::optional<std::string> identity_;
  std::map<const Graph*, std::string> fingerprints_;
  std::set<std::string> passed_;
};

}  // namespace

std::shared_ptr<Verifier> make_default_verifier(DefaultCheck check) {
  return std::make_shared<DefaultVerifier>(std::move(check));
}

}  // namespace deputy::accuracy
