// A backend that fails during an invoke.
#include "deputy/ops/lstm.h"
#include "deputy/sdk/sequence.h"
#include "deputy/testing/scripted_backend.h"
#include "graphs.h"

namespace deputy::test {
namespace {

using testing::ElementsAre;

class Fallback : public testing::Test {
 protected:
  Fallback() {
    flaky_.after_kernel = [this](int node) { return node == failing_node_ ? Error("device lost") : Status(); };
    EXPECT_OK(registry_.add_backend(flaky_.table()));
  }

  std::unique_ptr<Interpreter> start(const std::string& list) {
    return must(create_interpreter(
        chain_of(5), {.backends = list, .on_event = [this](const Event& e) { heard_.push_back(e); }}, registry_));
  }

  ScriptedBackend flaky_{"flaky", {0, 2, 3}};
  int failing_node_ = -1;
  Registry registry_;
  std::vector<Event> heard_;
};

TEST_F(Fallback, MovesOnlyThatPartitionAndFinishesTheInvoke) {
  const auto interpreter = start("flaky,cpu");
  EXPECT_EQ(run_chain(*interpreter), 31);
  failing_node_ = 3;
  EXPECT_EQ(run_chain(*interpreter), 31);
  EXPECT_THAT(placement(*interpreter), ElementsAre("flaky", "cpu", "cpu", "cpu", "cpu"));
  const Event expected{"flaky", EventKind::run_failed, "failed to run nodes 2-3: node 3 (ADD): device lost", {2, 3},
                       0,       {"cpu", "cpu"}};
  EXPECT_THAT(heard_, ElementsAre(expected));
  EXPECT_EQ(to_string(expected), "backend 'flaky' failed to run nodes 2-3: node 3 (ADD): device lost; now on cpu");

  flaky_.ran.clear();
  EXPECT_EQ(run_chain(*interpreter), 31);
  EXPECT_THAT(flaky_.ran, ElementsAre(0));
}

TEST_F(Fallback, IsAnErrorForARequiredBackendAndForAnExplicitDelegate) {
  failing_node_ = 0;
  EXPECT_ERROR(run(*start("flaky:required=true,cpu"), {Array::of<float>({0})}), "node 0 (ADD) on flaky: device lost");

  const auto interpreter = start("cpu");
  ASSERT_OK(interpreter->modify_graph_with_delegate(must(create_delegate(chain_of(5), {"flaky"}, 1, registry_))));
  EXPECT_ERROR(interpreter->invoke(), "device lost");
  EXPECT_TRUE(heard_.empty());
}

// Adds its input to a variable. On reaching `fail_at` it fails, after the damage is done.
class Counter final : public sdk::Backend {
 public:
  explicit Counter(float fail_at) : fail_at_(fail_at) {}

  Status supports(const sdk::NodeView&) override { return {}; }

  sdk::Compiled compile(const sdk::Partition& partition) override {
    const auto count = [this](const sdk::Call& call) {
      call.write<float>()[0] = call.state<float>(1)[0] += call.read<float>(0)[0];
      return call.write<float>()[0] == fail_at_ ? Error("overheated") : Status();
    };
    return compile_sequence(partition, [&](const sdk::NodeView&) { return sdk::Kernel{count}; });
  }

 private:
  float fail_at_;
};

TEST_F(Fallback, StateAdvancesExactlyOnce) {
  const auto counter = [](const char* name, float fail_at) {
    return sdk::BackendDescription{
        .name = name, .create = [=](const sdk::Config&) -> sdk::Created { return std::make_unique<Counter>(fail_at); }};
  };
  const sdk::BackendTable first(counter("first", 2));
  const sdk::BackendTable second(counter("second", -1));
  ASSERT_OK(registry_.add_backend(&first));
  ASSERT_OK(registry_.add_backend(&second));

  const Graph graph{.tensors = {{.shape = {1}}, {.shape = {1}, .is_variable = true}, {.shape = {1}}},
                    .nodes = {{.custom_name = "Count", .inputs = {0, 1}, .outputs = {2}}},
                    .inputs = {0},
                    .outputs = {2}};
  const auto interpreter = must(
      create_interpreter(std::make_shared<Model>(Model{.graphs = {graph}}), {.backends = "first,second"}, registry_));
  const auto next = [&] { return must(run(*interpreter, {Array::of<float>({1})}))[0].as<float>().at(0); };
  for (const float expected : {1.f, 2.f, 3.f}) EXPECT_EQ(next(), expected);
  EXPECT_THAT(placement(*interpreter), ElementsAre("second"));
  ASSERT_OK(interpreter->reset_variables());
  EXPECT_EQ(next(), 1);
}

TEST_F(Fallback, AnLstmGoesOnAsIfNothingHadHappened) {
  ops::Builder b;
  std::vector<int32_t> operands(20, kAbsent);
  operands[0] = b.input(ElementType::float32, {1, 2, 1});
  for (int gate = 0; gate < 4; ++gate) {
    operands[1 + gate] = operands[5 + gate] = b.constant<float>({1, 1}, {0.5f});
    operands[12 + gate] = b.constant<float>({1}, {0.25f});
  }
  for (const int state : {18, 19}) operands[state] = b.variable(ElementType::float32, {1, 1});
  b.output(b.add(ops::UnidirectionalSequenceLstm{.activation = ops::Activation::tanh}, operands));
  const auto model = share(b);

  const auto steady = must(create_interpreter(model, {.backends = "reference"}));
  const auto shaken =
      must(create_interpreter(model, {.backends = "flaky", .on_event = [](const Event&) {}}, registry_));
  const Arrays inputs{Array::of<float>({1, 2})};
  Arrays last;
  for (int invoke = 0; invoke < 3; ++invoke) {
    failing_node_ = invoke == 1 ? 0 : -1;  // after its kernel has updated the state
    const Arrays expected = must(run(*steady, inputs));
    EXPECT_TRUE(must(run(*shaken, inputs)) == expected);
    EXPECT_FALSE(std::exchange(last, expected) == expected);
  }
  EXPECT_EQ(shaken->events().size(), 1);
}

}  // namespace
}  // namespace deputy::test
