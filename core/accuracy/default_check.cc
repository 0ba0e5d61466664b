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

// Some faults need size, so a verdict holds only until a tensor has doubled.
std::string place_of(const Trial& trial, const ObservedRun& run) {
  std::vector<size_t> sizes;
  for (const Values* values : {&run.operands, &run.results}) {
    for (const auto& [tensor, value] : *values) sizes.push_back(std::bit_width(value.bytes.size()));
  }
  return format("{} {}\n{}\n{}", trial.overlay().index(), trial.graph().nodes.size(), join(run.step.partition.nodes),
                join(sizes));
}

class DefaultVerifier final : public Verifier {
 public:
  explicit DefaultVerifier(DefaultCheck check) : check_(std::move(check)), cache_(verdicts, check_.cache) {}

  Result<Verification> check(Trial& trial, const ObservedRun& run) override {
    const Partition& partition = run.step.partition;
    const std::string place = place_of(trial, run);
    if (!run.is_suspect && passed_.contains(place)) return Verification();
    for (const int node : partition.nodes) DEPUTY_TRY(check_comparable(trial, node));

    const std::string key = key_for(place);
    std::optional<StoredVerdict> stored = run.is_suspect ? std::nullopt : recall(key, partition);
    if (stored && stored->faults.empty()) {
      passed_.insert(place);
      return Verification{.doubt = stored->doubt};
    }
    const Result<std::shared_ptr<Backend>> fast = check_.make_fast();
    Result<Screening> screening = fast.ok() ? screen(trial, **fast, check_.accuracy, run) : fast.error();
    has_been_wrong_ = has_been_wrong_ || stored;
    if (stored)
      return Verification{std::move(stored->faults), screening.ok() ? std::move(screening->expected) : Values()};
    if (!screening.ok()) return screening.error();

    Verification verification{.is_telling = screening->is_telling};
    bool is_lasting = true;
    if (!screening->is_passed) {
      Report report = DEPUTY_TRY(search_run(trial, check_.make_instance, check_.accuracy, run));
      is_lasting = report.doubt.empty() || !report.layers.empty();  // a second instance may start next time
      if (has_been_wrong_ && report.verdict() == Verdict::inconclusive)
        report.culprits.push_back({partition.nodes, "its results are far from cpu's, and it has been wrong elsewhere"});
      verification = conclude(std::move(report), run);
    }
    const auto is_blank = [](const auto& operand) { return is_uniform(operand.second); };
    if (!run.operands.empty() && std::ranges::all_of(run.operands, is_blank)) verification.is_telling = false;
    if (trial.is_cancelled() || (verification.faults.empty() && !verification.is_telling)) return verification;

    has_been_wrong_ = has_been_wrong_ || !verification.faults.empty();
    if (verification.faults.empty()) passed_.insert(place);
    wire::Buffer entry;
    wire::put(entry, StoredVerdict{verification.faults, verification.doubt});
    if (is_lasting && !key.empty()) cache_.store(key, entry);
    return verification;
  }

 private:
  // It is empty if no verdict can be cached.
  std::string key_for(const std::string& place) {
    if (!conditions_) {
      conditions_ = cache_.is_on() ? check_.identify() : "";
      for (size_t i = 0; i < check_.model->graphs.size() && !conditions_->empty(); ++i)
        *conditions_ += '\n' + fingerprint(check_.model->graphs[i], check_.model->graphs[i].tensors);
    }
    const std::string facts = format("{}\n{}", *conditions_, place);
    return conditions_->empty() ? "" : digest_of(std::as_bytes(std::span(facts)));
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
  std::optional<std::string> conditions_;
  std::set<std::string> passed_;
  bool has_been_wrong_ = false;  // then it no longer gets the benefit of a doubt
};

}  // namespace

std::shared_ptr<Verifier> make_default_verifier(DefaultCheck check) {
  return std::make_shared<DefaultVerifier>(std::move(check));
}

}  // namespace deputy::accuracy
