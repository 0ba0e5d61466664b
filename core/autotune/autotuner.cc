#include "deputy/autotune/autotuner.h"

#include <algorithm>

#include "deputy/accuracy/fingerprint.h"
#include "deputy/platform/disk_cache.h"

namespace deputy::autotune {
namespace {

DiskCache::Kind choices{"deputy choice 1", ".choice", "the choices of auto", 16 << 20};

class CachingAutotuner final : public Autotuner {
 public:
  CachingAutotuner(SearchSpace space, std::string conditions, const std::string& cache)
      : space_(std::move(space)), conditions_(std::move(conditions)), cache_(choices, cache) {}

  Denylist choose(Trial& trial, std::span<const int32_t> nodes, Measurements& evidence) const override {
    const std::string key = cache_.is_on() ? key_for(trial.overlay(), nodes) : "";
    std::optional<Outcome> outcome = recall(key, nodes);
    evidence = {.baseline = (space_.baseline.empty() ? &trial.oracle() : space_.baseline[0].backend)->name(),
                .are_cached = outcome.has_value()};
    if (!outcome) {
      outcome = search(trial, space_, nodes);
      wire::Buffer entry;
      wire::put(entry, *outcome);
      if (outcome->is_lasting && !outcome->timings.empty()) cache_.store(key, entry);
    }
    for (const Outcome::Timing& timing : outcome->timings) {
      const std::string name =
          timing.candidate == Outcome::kTogether ? "auto" : space_.candidates[timing.candidate].backend->name();
      evidence.all.push_back({name, timing.nodes, timing.ns, timing.baseline_ns, timing.is_kept != 0});
    }
    Denylist denied;
    for (const Outcome::Denial& denial : outcome->denials) {
      for (const int node : denial.nodes) denied[space_.candidates[denial.candidate].backend][node] = denial.reason;
    }
    return denied;
  }

 private:
  std::string key_for(const Overlay& overlay, std::span<const int32_t> nodes) const {
    const std::string facts =
        format("{}\n{}\n{}", conditions_, join(nodes), accuracy::fingerprint(overlay.graph(), overlay.tensors()));
    return digest_of(std::as_bytes(std::span(facts)));
  }

  std::optional<Outcome> recall(const std::string& key, std::span<const int32_t> nodes) const {
    const std::optional<std::vector<std::byte>> entry = cache_.load(key);
    if (!entry) return std::nullopt;
    Outcome outcome;
    Bytes rest = *entry;
    const auto fits = [&](int32_t lowest) {
      return [&, lowest](const auto& item) {
        return item.candidate >= lowest && item.candidate < std::ssize(space_.candidates) &&
               std::ranges::includes(nodes, item.nodes);
      };
    };
    const bool is_valid = wire::take(rest, outcome) && rest.empty() &&
                          std::ranges::all_of(outcome.timings, fits(Outcome::kTogether)) &&
                          std::ranges::all_of(outcome.denials, fits(0));
    return is_valid ? std::optional(outcome) : std::nullopt;
  }

  SearchSpace space_;
  std::string conditions_;
  DiskCache cache_;
};

}  // namespace

std::shared_ptr<const Autotuner> make_autotuner(SearchSpace space, std::string conditions, const std::string& cache) {
  return std::make_shared<CachingAutotuner>(std::move(space), std::move(conditions), cache);
}

}  // namespace deputy::autotune
