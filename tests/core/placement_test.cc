#include "deputy/ops/indexing.h"
#include "deputy/ops/matmul.h"
#include "deputy/ops/unary.h"
#include "deputy/runtime/plan/partitioner.h"
#include "deputy/testing/scripted_backend.h"
#include "graphs.h"

namespace deputy::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Nodes = std::vector<int32_t>;

Result<std::unique_ptr<Interpreter>> planned(std::shared_ptr<const Model> model, const std::string& list,
                                             std::initializer_list<const ScriptedBackend*> backends) {
  Registry registry;
  for (const ScriptedBackend* backend : backends) DEPUTY_TRY(registry.add_backend(backend->table()));
  auto interpreter =
      DEPUTY_TRY(create_interpreter(std::move(model), {.backends = list, .on_event = [](const Event&) {}}, registry));
  DEPUTY_TRY(interpreter->allocate_tensors());
  return interpreter;
}

TEST(Partitioning, JoinsNodesThatAreNotContiguous) {
  ops::Builder b;
  const int x = b.input(ElementType::float32, {2});
  const int bias = b.constant<float>({2}, {1, 2});
  const int first = b.add(ops::Add{}, {x, bias});
  const int aside = b.add(ops::Neg{}, {x});
  const int second = b.add(ops::Mul{}, {first, x});
  b.output(b.add(ops::Sub{}, {second, aside}));

  ScriptedBackend backend("a", {0, 2});
  const auto interpreter = must(planned(share(b), "a", {&backend}));
  const PartitionSummary& partition = interpreter->plan().partitions[0];
  EXPECT_EQ(partition.nodes, (Nodes{0, 2}));
  EXPECT_EQ(partition.inputs, (Nodes{x, bias}));
  EXPECT_EQ(partition.outputs, Nodes{second});
  EXPECT_THAT(must(run(*interpreter, {Array::of<float>({3, 4})}))[0].as<float>(), ElementsAre(15, 28));
}

TEST(Partitioning, ADependencyThroughAnotherBackendCuts) {
  ScriptedBackend backend("a", {0, 1, 3});
  const auto interpreter = must(planned(chain_of(4), "a", {&backend}));
  EXPECT_THAT(backend.compiled, ElementsAre(Nodes{0, 1}, Nodes{3}));
  EXPECT_EQ(run_chain(*interpreter), 15);
  EXPECT_THAT(backend.ran, ElementsAre(0, 1, 3));
}

TEST(Partitioning, NodesWithSideEffectsKeepTheirOrder) {
  Graph graph{.tensors = std::vector<Tensor>(5)};
  for (const int output : {2, 3, 4}) graph.nodes.push_back({.inputs = {0}, .outputs = {output}});
  const auto runs = [&] {
    const std::vector units{partition_of(graph, 0), partition_of(graph, 1), partition_of(graph, 2)};
    return Partitioner(graph, Nodes{0, 1, 2}, graph.outputs).sweep(units, std::vector{0, kUnclaimed, 0});
  };
  EXPECT_THAT(runs(), ElementsAre(Nodes{0, 2}, Nodes{1}));
  graph.tensors[0].type = ElementType::resource;
  EXPECT_THAT(runs(), ElementsAre(Nodes{0}, Nodes{1}, Nodes{2}));
}

TEST(Partitioning, ABackendNamesItsGroupsAndPreviewsThem) {
  ScriptedBackend backend("a");
  backend.group = [](int node) { return node < 2 ? 0 : node < 4 ? 7 : DEPUTY_GROUP_ALONE; };
  std::vector<size_t> previewed;
  backend.after_claim = [&](sdk::Claim& claim) {
    for (const DeputyPartition* partition : claim.preview()) previewed.push_back(partition->node_count);
    claim.decline(5, "on second thoughts");
  };
  const auto interpreter = must(planned(chain_of(6), "a", {&backend}));
  EXPECT_THAT(previewed, ElementsAre(2, 2, 1, 1));
  EXPECT_THAT(backend.compiled, ElementsAre(Nodes{0, 1}, Nodes{2, 3}, Nodes{4}));
  EXPECT_EQ(interpreter->plan().nodes[5].declined.at(0).reason, "on second thoughts");
}

TEST(Priority, EarlierBackendsChooseFirstAndEveryRefusalIsKept) {
  ScriptedBackend a("a", {1});
  ScriptedBackend b("b", {0, 1});
  const auto interpreter = must(planned(chain_of(3), "a,b", {&a, &b}));
  EXPECT_THAT(placement(*interpreter), ElementsAre("b", "a", "reference"));
  const std::vector<Refusal>& refusals = interpreter->plan().nodes[2].declined;
  ASSERT_EQ(refusals.size(), 2);
  EXPECT_EQ(refusals[0].backend, "a");
  EXPECT_EQ(refusals[1].reason, "not in the script");
  EXPECT_EQ(run_chain(*interpreter), 7);
  EXPECT_TRUE(interpreter->events().empty());
}

TEST(Limits, PreferOneHeavyNodeToSeveralLightOnes) {
  ops::Builder b;
  int x = b.input(ElementType::float32, {1, 8});
  for (int i = 0; i < 4; ++i) x = b.add(ops::Add{}, {x, x});
  b.output(b.add(ops::FullyConnected{}, {x, b.constant({8, 8}, std::vector<float>(64))}));
  ScriptedBackend a("a", {0, 1, 2, 4});
  ASSERT_OK(planned(share(b), "a:max_partitions=1", {&a}));
  EXPECT_THAT(a.compiled, ElementsAre(Nodes{4}));
}

TEST(Limits, KeepTheLargestPartitions) {
  ScriptedBackend a("a", {0, 2, 3, 4, 6, 7});
  const auto by_count = must(planned(chain_of(8), "a:max_partitions=1", {&a}));
  EXPECT_THAT(std::exchange(a.compiled, {}), ElementsAre(Nodes{2, 3, 4}));
  EXPECT_EQ(by_count->plan().nodes[6].declined.at(0).reason, "its partition of 2 nodes is past max_partitions=1");

  const auto by_size = must(planned(chain_of(8), "a:min_nodes=2", {&a}));
  EXPECT_THAT(a.compiled, ElementsAre(Nodes{2, 3, 4}, Nodes{6, 7}));
  EXPECT_EQ(run_chain(*by_size), 255);
}

TEST(Failure, ToCompileCostsOnlyThatPartition) {
  ScriptedBackend a("a", {0, 2, 3});
  ScriptedBackend b("b", {2});
  a.before_compile = [](const sdk::Partition& partition) {
    return partition.nodes()[0] == 2 ? Error("out of SRAM") : Status();
  };
  const auto interpreter = must(planned(chain_of(4), "a,b", {&a, &b}));
  EXPECT_THAT(placement(*interpreter), ElementsAre("a", "reference", "b", "reference"));
  EXPECT_THAT(
      interpreter->events(),
      ElementsAre(Event{
          "a", EventKind::compile_failed, "failed to compile nodes 2-3: out of SRAM", {2, 3}, 0, {"b", "reference"}}));
  EXPECT_EQ(interpreter->plan().nodes[3].declined.at(0).reason, "failed to compile: out of SRAM");
  EXPECT_EQ(run_chain(*interpreter), 15);

  EXPECT_ERROR(planned(chain_of(4), "a:required=true", {&a}),
               "required backend 'a' failed to compile nodes 2-3: out of SRAM");
}

TEST(Failure, AnExceptionOrAWrongClaimIsAnEvent) {
  ScriptedBackend a("a", {0});
  ScriptedBackend thrower("thrower", {1});
  ScriptedBackend greedy("greedy", {1});
  thrower.after_claim = [](sdk::Claim&) { throw std::runtime_error("driver panic"); };
  greedy.after_claim = [](sdk::Claim& claim) { claim.accept(0); };
  const auto interpreter = must(planned(chain_of(2), "a,thrower,greedy", {&a, &thrower, &greedy}));
  EXPECT_THAT(placement(*interpreter), ElementsAre("a", "reference"));
  ASSERT_EQ(interpreter->events().size(), 2);
  EXPECT_THAT(interpreter->events()[0].message, HasSubstr("driver panic"));
  EXPECT_THAT(interpreter->events()[1].message, HasSubstr("accepted node 0, which was not offered"));
}

TEST(Failure, ClaimingNothingIsNeverSilent) {
  ScriptedBackend idle("idle");
  EXPECT_EQ(must(planned(chain_of(2), "idle", {&idle}))->events().at(0).kind, EventKind::claimed_nothing);
  EXPECT_ERROR(planned(chain_of(2), "idle:required=true", {&idle}),
               "claimed nothing (node 0 (ADD): not in the script)");
  EXPECT_ERROR(planned(chain_of(2), "cpu,idle:required=true", {&idle}), "no node was left for it");
}

TEST(Failure, RequiredAllRefusesAnyDeclinedNode) {
  ScriptedBackend a("a", {0, 1});
  EXPECT_OK(planned(chain_of(2), "a:required=all", {&a}));
  EXPECT_OK(planned(chain_of(3), "a:required=true", {&a}));
  EXPECT_ERROR(planned(chain_of(3), "a:required=all", {&a}), "declined 1 node (node 2 (ADD): not in the script)");
}

TEST(DynamicShapes, CostOnlyTheNodesThatHaveThem) {
  ops::Builder b;
  const int x = b.add(ops::Neg{}, {b.input(ElementType::float32, {4})});
  const int mask = b.add(ops::Less{}, {x, b.constant<float>({}, {0})}, {{ElementType::boolean}});
  const int where = b.add(ops::Where{}, {mask}, {{ElementType::int64}});
  b.output(b.add(ops::Add{}, {where, where}));

  ScriptedBackend fixed("fixed", {0, 1, 2, 3});
  ScriptedBackend flexible("flexible", {3}, DEPUTY_BACKEND_DYNAMIC_SHAPES);
  const auto interpreter = must(planned(share(b), "fixed,flexible", {&fixed, &flexible}));
  EXPECT_THAT(placement(*interpreter), ElementsAre("fixed", "fixed", "reference", "flexible"));
  EXPECT_EQ(interpreter->plan().nodes[2].declined.at(0).reason, "its shapes are known only at run time");

  const auto result = [&](const std::vector<float>& values) { return must(run(*interpreter, {Array::of(values)}))[0]; };
  EXPECT_THAT(result({0, 1, 0, 0}).as<int64_t>(), ElementsAre(2));
  EXPECT_THAT(result({1, 0, 1, 1}).as<int64_t>(), ElementsAre(0, 4, 6));
  EXPECT_EQ(result({0, 0, 0, 0}).shape, (Shape{0, 1}));
}

TEST(Claims, ACommittedPartitionSurvivesLaterAnswers) {
  ops::Builder b;  // node 3 needs nodes 1 and 2, which are independent of each other
  const int x = b.input(ElementType::float32, {1});
  const int start = b.add(ops::Add{}, {x, x});
  const int left = b.add(ops::Add{}, {start, start});
  b.output(b.add(ops::Add{}, {left, b.add(ops::Add{}, {x, x})}));

  ScriptedBackend backend("stepwise", {1, 3});
  backend.after_claim = [](sdk::Claim& claim) {
    EXPECT_EQ(claim.commit().size(), 1);
    claim.decline(1, "too late");
    claim.accept(2);
    EXPECT_EQ(claim.preview().size(), 1);
  };
  const auto interpreter = must(planned(share(b), "stepwise", {&backend}));
  EXPECT_THAT(backend.compiled, ElementsAre(ElementsAre(2), ElementsAre(1, 3)));
  EXPECT_EQ(must(run(*interpreter, {Array::of<float>({1})}))[0].as<float>()[0], 6);

  backend.before_compile = [](const sdk::Partition&) -> Status { return Error("no"); };
  EXPECT_THAT(placement(*must(planned(share(b), "stepwise", {&backend}))), testing::Each("reference"));
}

TEST(UnknownOperators, AreAllNamedWhenNobodyRunsThem) {
  ops::Builder b;
  int x = b.input(ElementType::float32, {2});
  for (const char* name : {"Mystery", "Enigma"}) x = b.add_node({.custom_name = name}, {x}, {{.shape = {5}}})[0];
  b.output(b.add(ops::Add{}, {x, b.constant<float>({2}, {1, 2})}));  // does not fit the shape that the file guesses

  const auto interpreter = planned(share(b), "cpu", {});
  EXPECT_ERROR(interpreter, "node 0 (Mystery): no backend runs it (cpu: no kernel for Mystery; reference: ");
  EXPECT_ERROR(interpreter, "Also left: Enigma");
  EXPECT_EQ(interpreter.error().code(), ErrorCode::unresolved_op);
}

}  // namespace
}  // namespace deputy::test
