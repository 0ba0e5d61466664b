#include "deputy/conformance/harness/noisy_oracle.h"

#include "deputy/ops/work.h"
#include "deputy/reference/backend.h"

namespace deputy::conformance {
namespace {

using accuracy::Noise;
using Amounts = std::vector<std::pair<int, Noise::Amount>>;  // with their inputs

class NoisyOracle final : public sdk::Backend {
 public:
  explicit NoisyOracle(const Noise& noise) : noise_(noise) {}

  Status supports(const sdk::NodeView& node) override { return reference::lower(node).status(); }
  int group(const sdk::NodeView&) override { return DEPUTY_GROUP_ALONE; }

  sdk::Compiled compile(const sdk::Partition& partition) override {
    return sdk::compile_sequence(partition, [&](const sdk::NodeView& node) -> Result<sdk::Kernel> {
      sdk::Kernel kernel = DEPUTY_TRY(reference::lower(node));
      kernel.run = [this, plain = kernel.run, amounts = amounts_for(node)](const sdk::Call& call) {
        return run(plain, amounts, call);
      };
      return kernel;
    });
  }

 private:
  Amounts amounts_for(const sdk::NodeView& node) const {
    const sdk::GraphView& graph = node.graph();
    const auto terms = [](const sdk::NodeView& each) { return each.has_static_shapes() ? ops::terms_of(each) : 1; };
    Amounts amounts;
    for (int i = 0; i < node.size(); ++i) {
      const int tensor = node.node().inputs[i];
      if (!node.has(i) || graph.has_value(tensor) || !arrays::is_numeric(node[i].type)) continue;
      const std::optional<sdk::NodeView> producer = graph.producer(tensor);
      const int64_t before = producer ? terms(*producer) : node[i].is_variable ? 1 : 0;
      amounts.emplace_back(i, noise_.amount_for(node, terms(node), before));
    }
    return amounts;
  }

  Status run(const std::function<Status(const sdk::Call&)>& plain, const Amounts& amounts, const sdk::Call& call) {
    std::vector<std::pair<std::span<std::byte>, std::vector<std::byte>>> originals;
    for (const auto& [input, amount] : amounts) {
      const Tensor& tensor = call[input];
      const std::span<std::byte> memory = call.state<std::byte>(input);
      arrays::Array array{tensor.type, tensor.shape, {memory.begin(), memory.end()}};
      if (!tensor.is_variable) originals.emplace_back(memory, array.bytes);
      noise_.disturb(tensor, array, amount);
      std::ranges::copy(array.bytes, memory.begin());
    }
    Status status = plain(call);
    for (auto original = originals.rbegin(); original != originals.rend(); ++original)
      std::ranges::copy(original->second, original->first.begin());
    return status;
  }

  Noise noise_;
};

}  // namespace

sdk::BackendDescription noisy_oracle(const accuracy::Accuracy& accuracy, int pattern) {
  return {.name = "noisy reference",
          .flags = DEPUTY_BACKEND_DYNAMIC_SHAPES,
          .create = [=](const sdk::Config&) -> sdk::Created {
            return std::make_unique<NoisyOracle>(Noise(accuracy, pattern));
          }};
}

}  // namespace deputy::conformance
