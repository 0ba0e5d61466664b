// Nodes whose shapes depend on the data, on a backend that wants fixed shapes.
#include "deputy/ops/expansion.h"
#include "deputy/testing/scripted_backend.h"
#include "graphs.h"

namespace deputy::test {
namespace {

using testing::Each;
using testing::ElementsAre;

class LateCompile : public testing::Test {
 protected:
  // Doubles a 3 that is repeated as often as the input says.
  void start(const std::string& list) {
    ops::Builder b;
    const int repeated = b.add(ops::Tile{}, {b.constant<float>({1}, {3}), b.input(ElementType::int32, {1})});
    b.output(b.add(ops::Add{}, {repeated, repeated}));
    Registry registry;
    ASSERT_OK(registry.add_backend(quick_.table()));
    interpreter_ = must(create_interpreter(share(b), {.backends = list, .on_event = [](const Event&) {}}, registry));
  }

  void expect_sixes(int count) {
    EXPECT_EQ(must(run(*interpreter_, {Array::of<int32_t>({count})}))[0].as<float>(), std::vector<float>(count, 6));
  }

  const NodePlacement& sum() const { return interpreter_->plan().nodes[1]; }

  ScriptedBackend quick_{"quick", {1}, DEPUTY_BACKEND_QUICK_COMPILE};
  std::unique_ptr<Interpreter> interpreter_;
};

TEST_F(LateCompile, CompilesEachRecentShapeOnce) {
  start("quick");
  for (const int count : {2000, 3000, 2000, 3000}) expect_sixes(count);
  EXPECT_EQ(quick_.compiled.size(), 2);
  EXPECT_THAT(quick_.ran, ElementsAre(1, 1, 1, 1));

  for (const int count : {2001, 2002, 2003, 2000}) expect_sixes(count);
  EXPECT_EQ(quick_.compiled.size(), 6);
}

TEST_F(LateCompile, ThePlanSaysWhoRanTheNodeLast) {
  start("quick");
  ASSERT_OK(interpreter_->allocate_tensors());
  EXPECT_EQ(sum().declined.at(0).reason, "its shapes are known only at run time, when it is offered again");

  expect_sixes(2000);
  EXPECT_THAT(placement(*interpreter_), ElementsAre("reference", "quick"));
  EXPECT_TRUE(sum().declined.empty());
  EXPECT_EQ(interpreter_->plan().nodes[0].declined.at(0).reason, "not in the script");

  expect_sixes(5);
  EXPECT_EQ(sum().backend, "reference");
  EXPECT_EQ(sum().declined.at(0).reason, "it is too small to be compiled at run time");
  EXPECT_TRUE(interpreter_->events().empty());
}

TEST_F(LateCompile, AFailureMovesTheNodeToTheNextBackendForEveryShape) {
  start("quick,cpu");
  quick_.after_kernel = [](int) -> Status { return Error("device lost"); };
  expect_sixes(2000);
  expect_sixes(3000);
  EXPECT_THAT(quick_.ran, ElementsAre(1));
  ASSERT_EQ(interpreter_->events().size(), 1);
  EXPECT_EQ(to_string(interpreter_->events()[0]),
            "backend 'quick' failed to run node 1 (ADD): device lost; now on cpu");
}

TEST_F(LateCompile, RespectsTheLimitsOnPartitions) {
  start("quick:min_nodes=2");
  expect_sixes(2000);
  EXPECT_THAT(placement(*interpreter_), Each("reference"));
}

}  // namespace
}  // namespace deputy::test
