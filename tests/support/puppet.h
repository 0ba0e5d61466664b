// A backend with the reference's kernels, whose costs and lies a test decides.
#pragma once

#include <set>

#include "deputy/reference/backend.h"
#include "deputy/sdk/backend.h"

namespace deputy::test {

class Puppet {
 public:
  explicit Puppet(const std::string& name, uint32_t flags = 0)
      : table({.name = name, .flags = flags, .create = [this](const sdk::Config&) {
                 return std::make_unique<Instance>(*this);
               }}) {}

  std::set<int> declined;
  std::set<int> wrong;  // their first float is off by a thousand
  std::function<void(int node, bool is_first)> on_run = [](int, bool) {};
  const sdk::BackendTable table;

 private:
  class Instance final : public sdk::Backend {
   public:
    explicit Instance(Puppet& puppet) : puppet_(puppet) {}

    Status supports(const sdk::NodeView& node) override {
      DEPUTY_REQUIRE(!puppet_.declined.contains(node.index()), "not this one");
      return reference::lower(node).status();
    }

    sdk::Compiled compile(const sdk::Partition& partition) override {
      return sdk::compile_sequence(partition, [&](const sdk::NodeView& node) -> Result<sdk::Kernel> {
        sdk::Kernel kernel = DEPUTY_TRY(reference::lower(node));
        kernel.run = [this, index = node.index(), first = partition.nodes()[0],
                      run = kernel.run](const sdk::Call& call) -> Status {
          puppet_.on_run(index, index == first);
          DEPUTY_TRY(run(call));
          if (puppet_.wrong.contains(index)) call.write<float>()[0] += 1000;
          return {};
        };
        return kernel;
      });
    }

   private:
    Puppet& puppet_;
  };
};

}  // namespace deputy::test
