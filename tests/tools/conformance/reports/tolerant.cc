// A backend for the tests of reports. It declares a tolerance, has limits, and says things that are markup elsewhere.
#include <cstdlib>

#include "deputy/reference/backend.h"
#include "deputy/sdk/backend.h"

namespace deputy::test {
namespace {

constexpr const char* kMarkup = "=1+1;-2, \"a\" \\| `b` <img src=x> *c* [d](e) www.example.com\né";

class Tolerant final : public sdk::Backend {
 public:
  Status supports(const sdk::NodeView& node) override {
    const OpCode code = node.node().code;
    DEPUTY_REQUIRE(code != OpCode::neg, "{}", kMarkup);
    DEPUTY_REQUIRE(code == OpCode::tanh || code == OpCode::logistic || code == OpCode::abs, "no kernel for {}", code);
    if (code == OpCode::tanh && node[0].type != ElementType::int8) {
      DEPUTY_REQUIRE(node[0].type == ElementType::float32, "no kernel for {}", node[0].type);
      DEPUTY_REQUIRE(node[0].shape.rank() <= 2, "its rank is {}, and the limit is 2", node[0].shape.rank());
    }
    return reference::lower(node).status();
  }

  sdk::Compiled compile(const sdk::Partition& partition) override {
    return sdk::compile_sequence(partition, [](const sdk::NodeView& node) -> Result<sdk::Kernel> {
      DEPUTY_REQUIRE(node.node().code != OpCode::abs || node[0].shape.rank() != 2, "{}", kMarkup);
      return reference::lower(node);
    });
  }
};

bool misbehaves(std::string_view how) {
  const char* chosen = std::getenv("TOLERANT_MISBEHAVES");
  return chosen != nullptr && chosen == how;
}

sdk::BackendDescription describe_tolerant() {
  return {.name = "tolerant",
          .version = "1.10",
          .devices = []() -> Result<std::vector<std::string>> {
            if (misbehaves("devices")) std::_Exit(3);
            return std::vector<std::string>{kMarkup};
          },
          .create = [](const sdk::Config&) -> sdk::Created { return std::make_unique<Tolerant>(); },
          .tolerances = {{"TANH", ElementType::int8, misbehaves("bound") ? -3.0 : 3.0}}};
}

}  // namespace
}  // namespace deputy::test

DEPUTY_PLUGIN(deputy::test::describe_tolerant())
