#include "deputy/autotune/autotuner.h"

#include <algorithm>

#include "deputy/platform/disk_cache.h"

namespace deputy::autotune {
namespace {

DiskCache::Kind choices{"deputy choice 1", ".choice", "the choices of auto", 16 << 20};

template <class Range>
void put_bytes(wire::Buffer& out, const Range& values) {
  wire::put(out, std::as_bytes(std::span(values)));
}

void describe(wire::Buffer& out, const Node& node) {
  wire::put(out, format("{} {} {}", node.op_name(), node.version, node.attributes.fields.size()));
  for (const auto* tensors : {&node.inputs, &node.outputs, &node.intermediates}) wire::put(out, *tensors);
  wire::put(out, node.custom_options);
  for (const Attribute& field : node.attributes.fields) {
    wire::put(out, field.name);
    std::visit(
        [&]<class T>(const T& value) {
          if constexpr (std::is_arithmetic_v<T>) {
            put_bytes(out, std::span(&value, 1));
          } else {
            put_bytes(out, value);
          }
        },
        field.value);
  }
}

// Weights count too: they can change a backend's speed, and whether it is right.
void describe(wire::Buffer& out, const Tensor& tensor, bool has_shape) {
  const Quantization& quantization = tensor.quantization;
  wire::put(out, format("{} {} {} {} {}", has_shape ? type_and_shape(tensor) : "", tensor.is_variable,
                        quantization.axis, quantization.blocks ? quantization.blocks->block_size : 0,
                        tensor.data ? digest_of(*tensor.data) : ""));
  put_bytes(out, quantization.scales);
  put_bytes(out, quantization.zero_points);
  for (const Sparsity::Dimension& dimension :
       tensor.sparsity ? std::span(tensor.sparsity->dimensions) : std::span<const Sparsity::Dimension>()) {
    put_bytes(out, dimension.segments);
    put_bytes(out, dimension.indices);
  }
}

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
    wire::Buffer facts;
    wire::put(facts, conditions_);
    put_bytes(facts, nodes);
    put_bytes(facts, overlay.graph().outputs);
    for (const Node& node : overlay.graph().nodes) describe(facts, node);
    for (int tensor = 0; tensor < overlay.tensor_count(); ++tensor)
      describe(facts, overlay.tensor(tensor), overlay.has_shape(tensor));
    return digest_of(facts);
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
