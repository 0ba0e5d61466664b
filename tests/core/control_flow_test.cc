#include <future>

#include "deputy/ops/control.h"
#include "deputy/ops/indexing.h"
#include "deputy/ops/layout.h"
#include "deputy/ops/reshape.h"
#include "deputy/ops/unary.h"
#include "deputy/testing/scripted_backend.h"
#include "graphs.h"

namespace deputy::test {
namespace {

using namespace ops;
using testing::ElementsAre;
constexpr ElementType kReal = ElementType::float32;

template <class Body>
Builder function_of_one(const Body& body) {
  Builder b;
  b.output(body(b, b.input(kReal, {1})));
  return b;
}

Builder negate() {
  return function_of_one([](Builder& b, int x) { return b.add(Neg{}, {x}); });
}
Builder square() {
  return function_of_one([](Builder& b, int x) { return b.add(Square{}, {x}); });
}
Builder repeat() {
  return function_of_one([](Builder& b, int x) { return b.add(Concatenation{}, {x, x}); });
}

template <class Op>
Builder selecting(const Op& op, ElementType selector) {
  Builder b;
  const int choice = b.input(selector, {});
  b.output(b.add(Abs{}, {b.add(op, {choice, b.input(kReal, {1})}, OutputType{})}));
  return b;
}

// while (count > 0) { count -= 1; value = step(value); }
template <class Step>
Model countdown(const Step& step) {
  std::vector<Builder> graphs(3);
  for (Builder& b : graphs) {
    b.input(kReal, {1});
    b.input(kReal, {1});
  }
  graphs[0].output(graphs[0].add_node(encode(While{1, 2}), {0, 1}, {{}, {}})[1]);
  graphs[1].output(graphs[1].add(Greater{}, {0, graphs[1].constant<float>({}, {0})}, {{ElementType::boolean}}));
  graphs[2].output(graphs[2].add(Sub{}, {0, graphs[2].constant<float>({}, {1})}));
  graphs[2].output(step(graphs[2], 1));
  return join_graphs(graphs);
}

Model doubling() {
  return countdown([](Builder& b, int x) { return b.add(Add{}, {x, x}); });
}

std::vector<float> result(Interpreter& interpreter, const Array& first, float second) {
  return must(run(interpreter, {first, Array::of<float>({second})}))[0].as<float>();
}

TEST(If, RunsOneBranchOnTheBackends) {
  const auto interpreter =
      interpreter_for(join_graphs({selecting(If{1, 2}, ElementType::boolean), negate(), square()}));
  EXPECT_THAT(result(*interpreter, Array::of<uint8_t>({1}), 3), ElementsAre(3));
  EXPECT_THAT(result(*interpreter, Array::of<uint8_t>({0}), 3), ElementsAre(9));
  EXPECT_THAT(placement(*interpreter), ElementsAre("runtime", "cpu"));
  EXPECT_EQ(interpreter->subgraph_plan(2)->nodes.at(0).backend, "cpu");
}

TEST(Case, BranchesMayDifferInShapeAndTheLastIsTheDefault) {
  const auto interpreter =
      interpreter_for(join_graphs({selecting(Case{{1, 2}}, ElementType::int32), square(), repeat()}));
  EXPECT_THAT(result(*interpreter, Array::of<int32_t>({0}), 3), ElementsAre(9));
  for (const int choice : {1, 2, -1})
    EXPECT_THAT(result(*interpreter, Array::of<int32_t>({choice}), 3), ElementsAre(3, 3));
}

// It suits only values that have three elements.
Builder as_triple() {
  return function_of_one([](Builder& b, int x) { return b.add(Reshape{}, {x, b.integers({3})}); });
}

TEST(If, ABranchThatDoesNotSuitTheShapesFailsOnlyWhenTaken) {
  for (const uint8_t valid : {0, 1}) {
    const auto interpreter = interpreter_for(
        join_graphs({selecting(valid != 0 ? If{1, 2} : If{2, 1}, ElementType::boolean), square(), as_triple()}));
    EXPECT_THAT(result(*interpreter, Array::of<uint8_t>({valid}), 3), ElementsAre(9));
    const Array other = Array::of<uint8_t>({static_cast<uint8_t>(1 - valid)});
    EXPECT_ERROR(run(*interpreter, {other, Array::of<float>({3})}), "subgraph 2: node 0 (RESHAPE)");
    EXPECT_THAT(result(*interpreter, Array::of<uint8_t>({valid}), 4), ElementsAre(16));
    ASSERT_OK(interpreter->resize_input(1, {3}));
    EXPECT_THAT(must(run(*interpreter, {other, Array::of<float>({1, 2, 3})}))[0].as<float>(), ElementsAre(1, 2, 3));
  }
}

TEST(If, AConstantThatCannotBeEvaluatedIsNoBackendsFault) {
  const Builder faulty = function_of_one([](Builder& b, int x) {
    return b.add(Mul{}, {x, b.add(Gather{}, {b.constant<float>({2}, {5, 6}), b.integers({2})})});
  });
  const auto interpreter =
      interpreter_for(join_graphs({selecting(If{1, 2}, ElementType::boolean), square(), faulty}), "cpu:required=true");
  EXPECT_THAT(result(*interpreter, Array::of<uint8_t>({1}), 3), ElementsAre(9));
  EXPECT_ERROR(run(*interpreter, {Array::of<uint8_t>({0}), Array::of<float>({3})}), "subgraph 2: node 0 (GATHER)");
  EXPECT_TRUE(interpreter->events().empty());
}

TEST(Case, OneBranchThatSuitsTheShapesIsEnough) {
  const auto with = [](const std::vector<int32_t>& branches) {
    return interpreter_for(join_graphs({selecting(Case{branches}, ElementType::int32), square(), as_triple()}));
  };
  EXPECT_THAT(result(*with({2, 1, 2}), Array::of<int32_t>({1}), 3), ElementsAre(9));
  EXPECT_ERROR(with({2, 2})->allocate_tensors(), "subgraph 2: node 0 (RESHAPE)");
}

TEST(If, AMissingOperatorOrBackendIsKnownBeforeItsBranchIsTaken) {
  const Builder unknown = function_of_one([](Builder& b, int x) {
    return b.add_node({.code = OpCode::custom, .custom_name = "Mine"}, {x}, {b.like(x)})[0];
  });
  const Builder main = selecting(If{1, 2}, ElementType::boolean);
  EXPECT_ERROR(interpreter_for(join_graphs({main, unknown, square()}))->allocate_tensors(), "no backend runs it");

  ScriptedBackend vendor("vendor", {0, 1});
  vendor.before_compile = [](const sdk::Partition& partition) {
    return partition.graph().raw().index == 1 ? Error("no room") : Status();
  };
  Registry registry;
  ASSERT_OK(registry.add_backend(vendor.table()));
  const auto model = std::make_shared<Model>(join_graphs({main, negate(), square()}));
  EXPECT_ERROR(must(create_interpreter(model, {.backends = "vendor:required=true"}, registry))->allocate_tensors(),
               "no room");
}

TEST(While, ABodyThatDoesNotSuitTheShapesFailsOnlyInARound) {
  const auto interpreter = interpreter_for(countdown([](Builder& b, int x) {
    return b.add(Reshape{}, {x, b.integers({3})});
  }));
  EXPECT_THAT(result(*interpreter, Array::of<float>({0}), 3), ElementsAre(3));
  EXPECT_ERROR(run(*interpreter, {Array::of<float>({1}), Array::of<float>({3})}), "subgraph 2: node 1 (RESHAPE)");
}

TEST(While, RunsItsBodyOnTheBackendsAnyNumberOfTimes) {
  const auto interpreter = interpreter_for(doubling(), "cpu:required=true");
  EXPECT_THAT(result(*interpreter, Array::of<float>({10}), 3), ElementsAre(3072));
  EXPECT_THAT(result(*interpreter, Array::of<float>({0}), 3), ElementsAre(3));
  EXPECT_FALSE(interpreter->plan().partitions[0].dynamic);
  EXPECT_EQ(interpreter->subgraph_plan(2)->partitions.at(0).backend, "cpu");
}

TEST(While, ValuesMayGrow) {
  const auto interpreter = interpreter_for(countdown([](Builder& b, int x) { return b.add(Concatenation{}, {x, x}); }));
  EXPECT_EQ(result(*interpreter, Array::of<float>({7}), 5), std::vector<float>(128, 5));
  EXPECT_THAT(result(*interpreter, Array::of<float>({1}), 6), ElementsAre(6, 6));
}

TEST(While, ABodyMayReturnItsInputsInAnotherOrder) {
  Model model = doubling();
  model.graphs[2].outputs = {1, 0};
  EXPECT_THAT(result(*interpreter_for(model), Array::of<float>({4}), -1), ElementsAre(4));
}

TEST(Cancel, StopsAnEndlessLoopAndNoLaterInvoke) {
  const auto interpreter = interpreter_for(doubling());
  auto endless = std::async(std::launch::async, [&] {
    return run(*interpreter, {Array::of<float>({1e30f}), Array::of<float>({0})});
  });
  while (endless.wait_for(std::chrono::milliseconds(1)) != std::future_status::ready) interpreter->cancel();
  EXPECT_EQ(endless.get().error().code(), ErrorCode::cancelled);
  interpreter->cancel();
  EXPECT_THAT(result(*interpreter, Array::of<float>({1}), 3), ElementsAre(6));
}

TEST(Composite, IsOfferedWholeAndElseRunsAsItsSubgraph) {
  const Builder main = function_of_one([](Builder& b, int x) { return b.add(Composite{"vendor.square", 1}, {x}); });
  ScriptedBackend vendor("vendor");
  std::vector<std::string> offered;
  vendor.after_claim = [&](sdk::Claim& claim) {
    for (const int node : claim.candidates()) offered.emplace_back(claim.graph().node(node).node().op_name());
  };
  Registry registry;
  ASSERT_OK(registry.add_backend(vendor.table()));
  const auto interpreter = must(
      create_interpreter(std::make_shared<Model>(join_graphs({main, square()})), {.backends = "vendor,cpu"}, registry));
  EXPECT_THAT(must(run(*interpreter, {Array::of<float>({3})}))[0].as<float>(), ElementsAre(9));
  EXPECT_THAT(offered, ElementsAre("SQUARE", "STABLEHLO_COMPOSITE"));
  EXPECT_THAT(placement(*interpreter), ElementsAre("runtime"));
}

TEST(Calls, ThatCannotWorkAreRefused) {
  const auto failure = [](const Model& model) -> Status {
    return DEPUTY_TRY(create_interpreter(std::make_shared<Model>(model)))->allocate_tensors();
  };
  const auto calling = [](int graph) {
    return function_of_one([=](Builder& b, int x) { return b.add(Composite{"", graph}, {x}); });
  };
  EXPECT_ERROR(failure(join_graphs({calling(1), calling(0)})), "subgraph 0 calls itself");
  EXPECT_ERROR(failure(join_graphs({calling(5)})), "node 0 (STABLEHLO_COMPOSITE): subgraph 5 does not exist");
  EXPECT_ERROR(failure(join_graphs({selecting(If{1, 1}, kReal), square()})), "its first input must be bool");

  Model model = doubling();
  model.graphs[2].outputs.pop_back();
  EXPECT_ERROR(failure(model), "node 0 (WHILE): subgraph 2: there is 1 value for 2 outputs");

  std::vector<Builder> tower;
  for (int graph = 1; graph <= 40; ++graph) tower.push_back(calling(graph));
  tower.push_back(square());
  EXPECT_ERROR(failure(join_graphs(tower)), "past the limit nesting=32");
}

TEST(Signatures, HaveNamesAndResizeOnlyWhatIsOpen) {
  Model model = join_graphs({negate(), square()});
  model.graphs[1].tensors[0].signature = {-1};
  model.signatures = {{"negate", 0, {{"x", 0}}, {{"minus", 1}}}, {"square", 1, {{"x", 0}}, {{"squared", 1}}}};
  const auto interpreter = interpreter_for(model);
  EXPECT_ERROR(interpreter->signature("cube"), "there is no signature 'cube'; the model has 'negate', 'square'");
  EXPECT_ERROR(must(interpreter->signature("negate")).resize_input(0, {2}), "input 'x': shape [2] does not fit [1]");

  Runner runner = must(interpreter->signature("square"));
  EXPECT_ERROR(runner.find_input("y"), "there is no input 'y'");
  ASSERT_OK(runner.resize_input(must(runner.find_input("x")), {2}));
  ASSERT_OK(runner.allocate_tensors());
  std::ranges::copy(std::array{3.f, 4.f}, runner.input(0).as<float>().begin());
  ASSERT_OK(runner.invoke());
  const std::span<float> squared = runner.output(must(runner.find_output("squared"))).as<float>();
  EXPECT_THAT(std::vector(squared.begin(), squared.end()), ElementsAre(9, 16));
}

}  // namespace
}  // namespace deputy::test
