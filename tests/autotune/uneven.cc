// A backend that is costly to enter, slow on most nodes, and fast on CONV_2D, whose last result it remembers.
#include <chrono>

#include "deputy/reference/backend.h"
#include "deputy/sdk/backend.h"

namespace deputy {
namespace {

using Step = std::function<Status(const sdk::Call&)>;

Step remembering(Step step) {
  return
      [step = std::move(step), input = std::string(), output = std::string()](const sdk::Call& call) mutable -> Status {
        const std::span<const std::byte> given = call.read<std::byte>(0);
        const std::string_view now(reinterpret_cast<const char*>(given.data()), given.size());
        const std::span<std::byte> result = call.write<std::byte>();
        if (now != input) {
          DEPUTY_TRY(step(call));
          input = now;
          output.assign(reinterpret_cast<const char*>(result.data()), result.size());
        }
        output.copy(reinterpret_cast<char*>(result.data()), result.size());
        return {};
      };
}

class Uneven final : public sdk::Backend {
 public:
  explicit Uneven(const sdk::Config& config) : entry_(config.integer("entry_us")) {}

  Status supports(const sdk::NodeView& node) override { return reference::lower(node).status(); }

  sdk::Compiled compile(const sdk::Partition& partition) override {
    return sdk::compile_sequence(partition, [&](const sdk::NodeView& node) -> Result<sdk::Kernel> {
      sdk::Kernel kernel = DEPUTY_TRY(reference::lower(node));
      if (node.node().code == OpCode::conv_2d && node.has_value(1)) kernel.run = remembering(kernel.run);
      if (node.index() != partition.nodes()[0]) return kernel;
      kernel.run = [step = kernel.run, entry = entry_](const sdk::Call& call) {
        const auto end = std::chrono::steady_clock::now() + entry;
        while (std::chrono::steady_clock::now() < end) {
        }
        return step(call);
      };
      return kernel;
    });
  }

 private:
  std::chrono::microseconds entry_;
};

sdk::BackendDescription describe() {
  return {.name = "uneven",
          .options = {{"entry_us", DEPUTY_OPTION_INT, "100", "what each partition costs"}},
          .create = [](const sdk::Config& config) { return std::make_unique<Uneven>(config); }};
}

}  // namespace
}  // namespace deputy

DEPUTY_PLUGIN(deputy::describe())
