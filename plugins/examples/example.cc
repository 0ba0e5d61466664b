// A complete backend, to be copied: it runs float FULLY_CONNECTED layers. It packs the weights once, at compile time,
// as a driver would upload them, and leaves out those that its option `prune` says are too small to matter.
//
//   deputy plan model.tflite --backends example:prune=0.01,cpu
#include <algorithm>
#include <cmath>
#include <vector>

#include "deputy/ops/matmul.h"
#include "deputy/sdk/backend.h"
#include "deputy/sdk/sequence.h"

namespace {

using namespace deputy;

struct Weight {
  int column;
  float value;
};

struct Unit {
  float bias = 0;
  std::vector<Weight> weights;
};

struct Layer {
  int depth = 0;
  std::vector<Unit> units;
  ops::Bounds bounds;

  Status operator()(const sdk::Call& call) const {
    const std::span<const float> input = call.read<float>(0);
    const std::span<float> output = call.write<float>();
    for (size_t i = 0; i < output.size(); ++i) {
      const Unit& unit = units[i % units.size()];
      const float* row = input.data() + i / units.size() * depth;
      float sum = unit.bias;
      for (const Weight& weight : unit.weights) sum += row[weight.column] * weight.value;
      output[i] = std::clamp(sum, bounds.min, bounds.max);
    }
    return {};
  }
};

class Example final : public sdk::Backend {
 public:
  explicit Example(float prune) : prune_(prune) {}

  // The host has validated the node. What is left to ask is whether this backend can run it.
  Status supports(const sdk::NodeView& node) override {
    DEPUTY_REQUIRE(node.is<ops::FullyConnected>(), "it runs only FULLY_CONNECTED");
    for (int i = 0; i < node.size(); ++i) {
      if (!node.has(i)) continue;
      DEPUTY_REQUIRE(node[i].type == ElementType::float32, "input {} is {}, not float32", i, node[i].type);
      DEPUTY_REQUIRE(i == 0 || node.has_value(i), "its weights and bias must be constants");
    }
    return {};
  }

  // A partition may have several nodes. compile_sequence() runs them in order and finds memory for the tensors between.
  sdk::Compiled compile(const sdk::Partition& partition) override {
    return sdk::compile_sequence(partition, [this](const sdk::NodeView& node) { return pack(node); });
  }

 private:
  Result<sdk::Kernel> pack(const sdk::NodeView& node) const {
    const auto op = DEPUTY_TRY(node.as<ops::FullyConnected>());
    const auto weights = DEPUTY_TRY(node.values<float>(1));  // [units, depth]; folded first if stored as float16
    const auto bias = node.has(2) ? DEPUTY_TRY(node.values<float>(2)) : std::span<const float>();

    Layer layer{node[1].shape[1], std::vector<Unit>(node[1].shape[0]), ops::bounds_of(op.activation)};
    for (size_t u = 0; u < layer.units.size(); ++u) {
      if (!bias.empty()) layer.units[u].bias = bias[u];
      for (int column = 0; column < layer.depth; ++column) {
        const float value = weights[u * layer.depth + column];
        if (!(std::abs(value) < prune_)) layer.units[u].weights.push_back({column, value});
      }
    }
    return sdk::Kernel{std::move(layer)};
  }

  float prune_;
};

sdk::Created create(const sdk::Config& config) {
  return std::make_unique<Example>(static_cast<float>(config.real("prune")));
}

}  // namespace

DEPUTY_PLUGIN({
    .name = "example",
    .version = "1.0",
    .description = "A small backend to copy: float fully connected layers",
    .flags = DEPUTY_BACKEND_INLINED_COMPOSITES,  // it runs nodes in the order given, whatever their indices
    .options = {{"prune", DEPUTY_OPTION_FLOAT, "0", "skip weights smaller than this, trading accuracy for speed"}},
    .create = create,
})
