#include "deputy/testing/scripted_backend.h"

#include "deputy/reference/backend.h"

namespace deputy::test {
namespace {

class Instance final : public sdk::Backend {
 public:
  explicit Instance(ScriptedBackend& script) : script_(script) {}

  Status supports(const sdk::NodeView& node) override {
    DEPUTY_REQUIRE(script_.group(node.index()), "not in the script");
    return {};
  }

  int group(const sdk::NodeView& node) override { return script_.group(node.index()).value_or(0); }

  Status claim(sdk::Claim& claim) override {
    DEPUTY_TRY(Backend::claim(claim));
    script_.after_claim(claim);
    return {};
  }

  sdk::Compiled compile(const sdk::Partition& partition) override {
    DEPUTY_TRY(script_.before_compile(partition));
    script_.compiled.emplace_back(partition.nodes().begin(), partition.nodes().end());
    return sdk::compile_sequence(partition, [this](const sdk::NodeView& node) -> Result<sdk::Kernel> {
      sdk::Kernel kernel = DEPUTY_TRY(reference::lower(node));
      kernel.run = [this, index = node.index(), run = kernel.run](const sdk::Call& call) -> Status {
        script_.ran.push_back(index);
        DEPUTY_TRY(script_.before_kernel(index, call));
        DEPUTY_TRY(run(call));
        return script_.after_kernel(index);
      };
      return kernel;
    });
  }

 private:
  ScriptedBackend& script_;
};

}  // namespace

ScriptedBackend::ScriptedBackend(const std::string& name, std::vector<int> nodes, uint32_t flags)
    : group([nodes = std::move(nodes)](int node) {
        return std::ranges::count(nodes, node) > 0 ? std::optional<int>(DEPUTY_GROUP_DEFAULT) : std::nullopt;
      }),
      table_({.name = name, .flags = flags, .create = [this](const sdk::Config&) -> sdk::Created {
                return std::make_unique<Instance>(*this);
              }}) {}

}  // namespace deputy::test
