#include "deputy/ops/control.h"
#include "deputy/ops/unary.h"
#include "deputy/testing/scripted_backend.h"
#include "graphs.h"

namespace deputy::test {
namespace {

using namespace ops;
using testing::ElementsAre;
using testing::HasSubstr;

// abs(f(f(x))), where the composite f(x) is g(x) + 1, and the composite g(x) is -x * x.
Model nested_composites(int width = 1) {
  Builder main, f, g;
  const Composite outer{"test.f", 1};
  main.output(main.add(Abs{}, {main.add(outer, {main.add(outer, {main.input(ElementType::float32, {width})})})}));
  f.output(f.add(
      Add{}, {f.add(Composite{"test.g", 2}, {f.input(ElementType::float32, {width})}), f.constant<float>({}, {1})}));
  const int x = g.input(ElementType::float32, {width});
  g.output(g.add(Mul{}, {g.add(Neg{}, {x}), x}));
  return join_graphs({main, f, g});
}

float of_three(Interpreter& interpreter) {
  return must(run(interpreter, {Array::of<float>({3})}))[0].as<float>().at(0);
}

class Inlining : public testing::Test {
 protected:
  std::unique_ptr<Interpreter> with(ScriptedBackend& backend, const std::string& list,
                                    Model model = nested_composites()) {
    must(registry_.add_backend(backend.table()));
    return must(create_interpreter(std::make_shared<Model>(std::move(model)),
                                   {.backends = list, .on_event = [](const Event&) {}}, registry_));
  }

  Registry registry_;
};

TEST_F(Inlining, CompositesShareTheirCallersPartitionAndTheReportKeepsTheFilesNodes) {
  const auto interpreter = interpreter_for(nested_composites());
  EXPECT_EQ(of_three(*interpreter), 63);
  const Plan& plan = interpreter->plan();
  EXPECT_THAT(placement(*interpreter), ElementsAre("cpu", "cpu", "cpu"));
  ASSERT_EQ(plan.partitions.size(), 1);
  EXPECT_THAT(plan.partitions[0].nodes, ElementsAre(0, 1, 2));
  EXPECT_THAT(plan.partitions[0].inputs, ElementsAre(0));
  EXPECT_TRUE(plan.nodes[0].is_inlined);
  EXPECT_THAT(plan.nodes[0].declined_whole.at(0).reason, HasSubstr("STABLEHLO_COMPOSITE"));
  EXPECT_EQ(interpreter->subgraph_plan(1), nullptr);

  Profile profile;
  ASSERT_OK(interpreter->invoke(&profile));
  std::set<int32_t> timed;
  for (const ProfileSpan& span : profile) timed.insert(span.nodes.begin(), span.nodes.end());
  EXPECT_THAT(timed, ElementsAre(0, 1, 2));
}

TEST_F(Inlining, ABackendThatWantsACompositeWholeGetsItAndIfThatFailsItRunsAsASubgraph) {
  ScriptedBackend backend("a", {1}, DEPUTY_BACKEND_INLINED_COMPOSITES);
  std::vector<int32_t> offered;
  backend.before_compile = [&](const sdk::Partition& partition) {
    offered.assign(partition.nodes().begin(), partition.nodes().end());
    return Error("no kernel after all");
  };
  const auto interpreter = with(backend, "a,cpu");
  EXPECT_EQ(of_three(*interpreter), 63);
  EXPECT_THAT(offered, ElementsAre(1));
  EXPECT_THAT(placement(*interpreter), ElementsAre("cpu", "runtime", "cpu"));
}

TEST_F(Inlining, AFailureInsideIsToldOfTheComposite) {
  ScriptedBackend backend("a", {}, DEPUTY_BACKEND_INLINED_COMPOSITES);
  backend.group = [](int node) { return node == 4 ? std::optional(0) : std::nullopt; };  // the first call's ADD
  backend.after_kernel = [](int) { return Error("it broke down"); };
  const auto interpreter = with(backend, "a,cpu");
  EXPECT_EQ(of_three(*interpreter), 63);
  const Event& event = interpreter->events().at(0);
  EXPECT_EQ(event.message, "failed to run node 0 (STABLEHLO_COMPOSITE): subgraph 1: node 1 (ADD): it broke down");
  EXPECT_THAT(event.nodes, ElementsAre(0));
  EXPECT_THAT(event.successors, ElementsAre("cpu"));
  EXPECT_THAT(interpreter->plan().nodes[0].declined.at(0).reason, HasSubstr("; its ADD: failed to run: it broke down"));
}

TEST_F(Inlining, APluginThatDoesNotAskForItSeesOnlyTheFilesGraphs) {
  ScriptedBackend backend("a");
  backend.after_claim = [](sdk::Claim& claim) { EXPECT_LE(claim.graph().raw().node_count, 3); };
  const auto interpreter = with(backend, "a,cpu");
  EXPECT_EQ(of_three(*interpreter), 63);
  EXPECT_THAT(placement(*interpreter), ElementsAre("runtime", "runtime", "cpu"));
}

TEST_F(Inlining, ACompositeThatHandsItsInputOnRunsAsASubgraph) {
  Model model = nested_composites();
  model.graphs[1].outputs = model.graphs[1].inputs;
  const auto interpreter = interpreter_for(std::move(model));
  EXPECT_EQ(of_three(*interpreter), 3);
  EXPECT_EQ(placement(*interpreter)[0], "runtime");
}

TEST_F(Inlining, StopsShortOfTheLimitOnNodes) {
  Model model = nested_composites();
  model.graphs[2].tensors[1].name.assign(1 << 20, 'x');
  const InterpreterOptions options{.backends = "cpu", .limits = Limits{.nodes = 1000}};
  const auto interpreter = must(create_interpreter(std::make_shared<Model>(std::move(model)), options));
  EXPECT_EQ(of_three(*interpreter), 63);
  EXPECT_EQ(placement(*interpreter)[0], "runtime");
}

TEST(Arenas, AreSharedBySubgraphsThatCannotRunTogetherAndAllAreCounted) {
  constexpr int kWidth = 4096;
  Model model = nested_composites(kWidth);
  model.graphs.push_back(model.graphs[0]);
  const auto interpreter = interpreter_for(std::move(model), "reference");
  ASSERT_OK(interpreter->allocate_tensors());
  const size_t one = interpreter->arena_size();
  EXPECT_EQ(one, interpreter->plan().arena_size);
  ASSERT_OK(interpreter->subgraph_runner(3).allocate_tensors());
  EXPECT_EQ(interpreter->arena_size(), one + kWidth * sizeof(float)) << "only its output is its own";
}

}  // namespace
}  // namespace deputy::test
