// An application that extends Deputy in every way at once.
#include "deputy/ops/binary.h"
#include "deputy/ops/matmul.h"
#include "deputy/ops/unary.h"
#include "deputy/sdk/backend.h"
#include "deputy/sdk/operator.h"
#include "deputy/testing/support.h"

namespace deputy::test {
namespace {

using testing::ElementsAre;

// Each of these kernels appends its own digit to a number, whatever its node asks for. So the result spells out who
// ran.
sdk::Lowering appending(float digit) {
  return [digit](const sdk::NodeView&) -> Result<sdk::Kernel> {
    return sdk::Kernel{[digit](const sdk::Call& call) {
      call.write<float>()[0] = call.read<float>(0)[0] * 10 + digit;
      return Status();
    }};
  };
}

class Appender final : public sdk::Backend {
 public:
  Appender(OpCode code, float digit) : code_(code), digit_(digit) {}

  Status supports(const sdk::NodeView& node) override {
    DEPUTY_REQUIRE(node.node().code == code_, "it runs only {}", code_);
    return {};
  }
  sdk::Compiled compile(const sdk::Partition& partition) override {
    return compile_sequence(partition, appending(digit_));
  }

 private:
  OpCode code_;
  float digit_;
};

sdk::BackendDescription appender(const std::string& name, OpCode code, float digit) {
  return {.name = name,
          .create = [=](const sdk::Config&) -> sdk::Created { return std::make_unique<Appender>(code, digit); }};
}

Result<ops::Shapes> same_shape(const sdk::NodeView& node) { return ops::Shapes{node[0].shape}; }

}  // namespace

extern "C" DEPUTY_EXPORT void register_by_symbol(DeputyRegistry* registry) {
  static const sdk::BackendTable backend(appender("by_symbol", OpCode::abs, 1));
  static const sdk::OperatorTable op({.name = "BySymbol", .infer = same_shape, .lower = appending(2)});
  registry->add_backend(registry, &backend);
  registry->add_operator(registry, &op);
}

namespace {

int add_custom(ops::Builder& b, const std::string& name, int input) {
  return b.add_node({.custom_name = name}, {input}, {{}})[0];
}

TEST(Application, RegistersByNameByFunctionAndFromAFile) {
  ops::Builder b;
  int x = b.add(ops::Abs{}, {b.input(ElementType::float32, {1, 1})});
  x = add_custom(b, "BySymbol", x);
  x = b.add(ops::Floor{}, {x});
  x = add_custom(b, "ByFunction", x);
  b.output(b.add(ops::FullyConnected{}, {x, b.constant<float>({2, 1}, {2, 0.25f})}));

  const sdk::BackendTable backend(appender("by_function", OpCode::floor, 3));
  const sdk::OperatorTable op({.name = "ByFunction", .infer = same_shape, .lower = appending(4)});
  Registry registry;
  ASSERT_OK(registry.add_registerer_by_name("register_by_symbol"));
  ASSERT_OK(registry.add_registerer([&](DeputyRegistry* target) {
    target->add_backend(target, &backend);
    target->add_operator(target, &op);
  }));

  const BackendOption unchecked{"verify", "0"};  // each leaves its mark in the result
  const BackendList list{{"by_symbol", {unchecked}},
                         {"by_function", {unchecked}},
                         {PRODUCT_PLUGINS "/libdeputy_example.so", {{"prune", "0.5"}, unchecked}}};
  const auto interpreter = must(create_interpreter(share(b), {.backends = list}, registry));
  const Arrays outputs = must(run(*interpreter, {Array::of<float>({0})}));
  EXPECT_THAT(placement(*interpreter), ElementsAre("by_symbol", "operator", "by_function", "operator", "example"));
  // Only the plugin from the file prunes the second weight.
  EXPECT_THAT(outputs[0].as<float>(), ElementsAre(2 * 1234, 0));
}

TEST(UserKernels, WinOverBackendsAndFoldingWithinTheirVersions) {
  ops::Builder b;
  const int seven = b.constant<float>({1}, {7});
  b.output(b.add(ops::Abs{}, {seven}));
  b.output(b.add_node({.code = OpCode::abs, .version = 3}, {seven}, {{}})[0]);

  const sdk::OperatorTable replaced({.name = "ABS", .max_version = 2, .lower = appending(1)});
  const sdk::OperatorTable latest({.name = "ABS", .max_version = 2, .lower = appending(5)});
  Registry registry;
  ASSERT_OK(registry.add_operator(&replaced));
  ASSERT_OK(registry.add_operator(&latest));
  const auto interpreter = must(create_interpreter(share(b), {}, registry));
  const Arrays outputs = must(run(*interpreter, {}));
  EXPECT_THAT(placement(*interpreter), ElementsAre("operator", "constant"));
  EXPECT_THAT(outputs[0].as<float>(), ElementsAre(75));
  EXPECT_THAT(outputs[1].as<float>(), ElementsAre(7));
}

TEST(UserKernels, SizeTheirOutputsAsTheyRunAndAreCaughtIfTheyForget) {
  const auto repeat = [](const sdk::Call& call) -> Status {
    const float count = call.read<float>(0)[0];
    if (count < 0) return {};
    DEPUTY_TRY(call.resize(0, {static_cast<int>(count)}));
    std::ranges::fill(call.write<float>(), count);
    return {};
  };
  const sdk::OperatorTable op({.name = "Repeat", .lower = [&](const sdk::NodeView&) { return sdk::Kernel{repeat}; }});
  Registry registry;
  ASSERT_OK(registry.add_operator(&op));

  ops::Builder b;
  b.output(b.add(ops::Neg{}, {add_custom(b, "Repeat", b.input(ElementType::float32, {1}))}));
  const auto interpreter = must(create_interpreter(share(b), {.backends = "reference"}, registry));
  EXPECT_THAT(must(run(*interpreter, {Array::of<float>({3})}))[0].as<float>(), ElementsAre(-3, -3, -3));
  EXPECT_ERROR(run(*interpreter, {Array::of<float>({-1})}),
               "node 0 (Repeat) on operator: its kernel did not size tensor 1");
  EXPECT_THAT(must(run(*interpreter, {Array::of<float>({1})}))[0].as<float>(), ElementsAre(-1));
}

}  // namespace
}  // namespace deputy::test
