#include <thread>

#include "cases.h"
#include "deputy/ops/conversion.h"
#include "deputy/ops/convolution.h"
#include "deputy/ops/embedding.h"
#include "deputy/ops/matmul.h"
#include "deputy/ops/reshape.h"

namespace deputy::test {
namespace {

using namespace ops;

thread_local int constants_read = 0;

// `cpu`, but it counts the constants that it reads to compile. Integer biases do not count: the lowering reads those
// each time, to see that no sum can overflow.
const DeputyBackend* counting_cpu() {
  struct Counted : DeputyGraph {
    const DeputyGraph* real;
  };
  static const DeputyBackend* const cpu = must(Registry().find_backend("cpu"));
  static const DeputyBackend table = [] {
    DeputyBackend counting = *cpu;
    counting.compile = [](void* instance, DeputyCompile* compile, void** program, DeputyError* error) {
      Counted graph{*compile->graph, compile->graph};
      graph.constant = [](const DeputyGraph* self, int32_t tensor, DeputyError* sink) {
        const DeputyGraph* real = static_cast<const Counted*>(self)->real;
        if (real->tensors[tensor]->type != static_cast<int>(ElementType::int32)) ++constants_read;
        return real->constant(real, tensor, sink);
      };
      compile->graph = &graph;
      return cpu->compile(instance, compile, program, error);
    };
    return counting;
  }();
  return &table;
}

std::unique_ptr<Interpreter> start(const std::shared_ptr<const Model>& model, const std::string& options = "") {
  Registry registry;
  must(registry.add_backend(counting_cpu()));
  auto interpreter = must(create_interpreter(model, {.backends = "cpu:required=all" + options}, registry));
  constants_read = 0;
  must(interpreter->allocate_tensors());
  return interpreter;
}

// One layer for each way of packing.
std::shared_ptr<const Model> layers(Kind kind, unsigned seed = 0) {
  Case c(kind, seed);
  int x = c.data({1, 12, 12, 32});
  const auto dense = c.weighted(x, {32, 3, 3, 32}, 0);
  x = c.add(Conv2D{}, {x, dense.weights, dense.bias}, c.result());
  const auto depthwise = c.weighted(x, {1, 3, 3, 32}, 3);
  x = c.add(DepthwiseConv2D{}, {x, depthwise.weights, depthwise.bias}, c.result());
  const auto [weights, bias] = c.weighted(x, {50, 32}, 0);
  c.output(c.add(FullyConnected{}, {x, weights, bias}, c.result()));
  return share(c);
}

TEST(Sharing, ADynamicRangeLayerIsPackedOnceForAnyNumberOfRows) {
  Case c(Kind::hybrid_per_channel, 0);
  const int x = c.data({1, 64});
  c.output(c.add(FullyConnected{}, {x, c.weighted(x, {48, 64}, 0).weights}));
  const auto interpreter = start(share(c));
  const int read_for_one_row = constants_read;
  ASSERT_GT(read_for_one_row, 0);
  ASSERT_OK(interpreter->resize_input(0, {512, 64}));
  ASSERT_OK(interpreter->allocate_tensors());
  EXPECT_EQ(constants_read, read_for_one_row);
}

TEST(Sharing, ALookupReadsATiedTableFromItsPackedCopy) {
  Case c(Kind::hybrid_per_channel, 0);
  const int x = c.data({1, 64});
  const int table = c.weighted(x, {48, 64}, 0).weights;
  c.output(c.add(EmbeddingLookup{}, {c.input(ElementType::int32, {3}), table}, OutputType{}));
  c.output(c.add(FullyConnected{}, {x, table}));
  const auto model = share(c);
  const Arrays inputs = random_inputs(*model, 0);
  const Array expected = must(run(model, inputs))[0];
  const auto interpreter = start(model);

  // Only a lookup that still reads the model's own table can notice this.
  const Bytes stored = model->graphs[0].tensors[table].data.value_or(Bytes());
  std::fill_n(const_cast<std::byte*>(stored.data()), stored.size(), std::byte{0});
  EXPECT_TRUE(must(run(*interpreter, inputs))[0] == expected);
  EXPECT_FALSE(must(run(model, inputs))[0] == expected);
}

TEST(Sharing, ASecondInterpreterPacksNothingAndOutlivesTheFirst) {
  for (const Kind kind : kPlainKinds) {
    const auto model = layers(kind);
    const Arrays inputs = random_inputs(*model, 0);
    auto first = start(model);
    const int read_by_first = constants_read;
    EXPECT_GE(read_by_first, 3);
    const Arrays expected = must(run(*first, inputs));

    auto second = start(model);
    EXPECT_EQ(constants_read, 0);
    first.reset();
    EXPECT_EQ(must(run(*second, inputs)), expected);

    second.reset();
    start(model);
    EXPECT_EQ(constants_read, read_by_first);
  }
}

TEST(Sharing, AnotherShapePacksNothing) {
  const auto interpreter = start(layers(Kind::float32));
  constants_read = 0;
  must(interpreter->resize_input(0, {1, 12, 11, 32}));
  must(interpreter->allocate_tensors());
  EXPECT_EQ(constants_read, 0);
}

TEST(Sharing, OtherOptionsAndOtherModelsKeepTheirResults) {
  const std::array models{layers(Kind::int8, 1), layers(Kind::int8, 2)};
  std::vector<std::unique_ptr<Interpreter>> living;
  for (const auto& model : models) {
    const Arrays inputs = random_inputs(*model, 0);
    const Arrays exact = must(run(model, inputs)), rounded = must(run(model, inputs, "cpu"));
    EXPECT_EQ(must(run(*living.emplace_back(start(model)), inputs)), rounded);
    EXPECT_EQ(must(run(*living.emplace_back(start(model, ":exact=true")), inputs)), exact);
    EXPECT_EQ(must(run(*living.emplace_back(start(model, ":exact=true:winograd=false")), inputs)), exact);
  }
}

TEST(Sharing, TiedWeightsKeepTheirOwnBiasesAndScales) {
  sweep(kAllKinds, 4, [](Case& c) {
    const int x = c.data({3, 40});
    const auto [weights, bias] = c.weighted(x, {20, 40}, 0);
    const OutputType out = c.result();
    c.output(c.add(FullyConnected{}, {x, weights, bias}, out));
    c.output(c.add(FullyConnected{}, {x, weights, kAbsent}, out));
    c.expect_like_reference(c.add(FullyConnected{}, {x, weights, bias}, c.result(3)));
  });
}

TEST(Sharing, WeightsThatFollowFromAShapeAreMadeAgain) {
  Builder b;
  const int x = b.input(ElementType::float32, {1, 2});
  const int shape = b.add(ShapeOf{}, {x}, OutputType{ElementType::int32});
  const int weights = b.add(Reshape{}, {b.add(Cast{}, {shape}, OutputType{}), b.integers({1, 2})});
  b.output(b.add(FullyConnected{}, {x, weights, kAbsent}));
  const auto interpreter = start(share(b));
  EXPECT_EQ(must(run(*interpreter, {Array::of<float>({1, 0})}))[0].as<float>(), (std::vector<float>{1}));
  must(interpreter->resize_input(0, {2, 2}));
  EXPECT_EQ(must(run(*interpreter, {Array::of<float>({1, 0, 0, 3})}))[0].as<float>(), (std::vector<float>{2, 6}));
}

TEST(Sharing, InterpretersComeAndGoOnSeveralThreads) {
  const auto model = layers(Kind::int8);
  const Arrays inputs = random_inputs(*model, 0), expected = must(run(model, inputs, "cpu"));
  std::array<std::jthread, 3> threads;
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int round = 0; round < 10; ++round) EXPECT_EQ(must(run(*start(model), inputs)), expected);
    });
  }
}

}  // namespace
}  // namespace deputy::test
