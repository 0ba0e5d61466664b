#include "deputy/referee/selector.h"

#include <algorithm>

#include "deputy/platform/disk_cache.h"

namespace deputy::referee {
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

class CachingSelector final : public Autotuner {
 public:
  CachingSelector(Field field, std::string circumstances, const std::string& cache)
      : field_(std::move(field)), circumstances_(std::move(circumstances)), cache_(choices, cache) {}

  Denylist choose(Trial& trial, std::span<const int32_t> nodes, Measurements& evidence) const override {
    const std::string key = cache_.is_on() ? key_for(trial.overlay(), nodes) : "";
    std::optional<Outcome> outcome = recall(key, nodes);
    evidence = {.baseline = (field_.baseline.empty() ? &trial.oracle() : field_.baseline[0].backend)->name(),
                .are_cached = outcome.has_value()};
    if (!outcome) {
      outcome = hold_contest(trial, field_, nodes);
      wire::Buffer entry;
      wire::put(entry, *outcome);
      if (outcome->is_lasting && !outcome->heats.empty()) cache_.store(key, entry);
    }
    for (const Outcome::Heat& heat : outcome->heats) {
      const std::string name =
          heat.contestant == Outcome::kTogether ? "auto" : field_.contestants[heat.contestant].backend->name();
      evidence.all.push_back({name, heat.nodes, heat.ns, heat.baseline_ns, heat.is_kept != 0});
    }
    Denylist denied;
    for (const Outcome::Loss& loss : outcome->losses) {
      for (const int node : loss.nodes) denied[field_.contestants[loss.contestant].backend][node] = loss.reason;
    }
    return denied;
  }

 private:
  std::string key_for(const Overlay& overlay, std::span<const int32_t> nodes) const {
    wire::Buffer facts;
    wire::put(facts, circumstances_);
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
        return item.contestant >= lowest && item.contestant < std::ssize(field_.contestants) &&
               std::ranges::includes(nodes, item.nodes);
      };
    };
    const bool is_valid = wire::take(rest, outcome) && rest.empty() &&
                          std::ranges::all_of(outcome.heats, fits(Outcome::kTogether)) &&
                          std::ranges::all_of(outcome.losses, fits(0));
    return is_valid ? std::optional(outcome) : std::nullopt;
  }

  Field field_;
  std::string circumstances_;
  DiskCache cache_;
};

}  // namespace

std::shared_ptr<const Autotuner> make_selector(Field field, std::string circumstances, const std::string& cache) {
  return std::make_shared<CachingSelector>(std::move(field), std::move(circumstances), cache);
}

}  // namespace deputy::referee
