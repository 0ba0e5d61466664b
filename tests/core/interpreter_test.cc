#include <future>

#include "deputy/ops/conversion.h"
#include "deputy/ops/generation.h"
#include "deputy/ops/indexing.h"
#include "deputy/ops/matmul.h"
#include "deputy/ops/pooling.h"
#include "deputy/ops/reshape.h"
#include "deputy/ops/unary.h"
#include "deputy/testing/scripted_backend.h"
#include "graphs.h"

namespace deputy::test {
namespace {

using testing::ElementsAre;
constexpr ElementType kFloat = ElementType::float32;

TEST(Interpreter, SaysWhatMustComeFirst) {
  const auto interpreter = must(create_interpreter(chain_of(1)));
  EXPECT_ERROR(interpreter->invoke(), "must be allocated before an invoke");
  ASSERT_OK(interpreter->allocate_tensors());
  ASSERT_OK(interpreter->resize_input(0, {1}));
  EXPECT_OK(interpreter->invoke());
  ASSERT_OK(interpreter->resize_input(0, {2}));
  EXPECT_ERROR(interpreter->invoke(), "again after a resize");
  EXPECT_ERROR(interpreter->resize_input(1, {2}), "input 1 does not exist: the model has 1 input");
  EXPECT_ERROR(interpreter->resize_input(0, {-2}), "negative dimension");
}

TEST(Interpreter, RecoversFromAShapeThatDoesNotFit) {
  ops::Builder b;
  b.output(b.add(ops::Add{}, {b.input(kFloat, {2}), b.constant<float>({2}, {1, 2})}));
  const auto interpreter = must(create_interpreter(share(b)));
  ASSERT_OK(interpreter->resize_input(0, {3}));
  EXPECT_ERROR(interpreter->allocate_tensors(), "node 0 (ADD): ");
  ASSERT_OK(interpreter->resize_input(0, {2, 1}));
  EXPECT_THAT(must(run(*interpreter, {Array::of<float>({10, 20})}))[0].as<float>(), ElementsAre(11, 12, 21, 22));
}

TEST(Interpreter, AnOutputMayBeAnInputAConstantOrListedTwice) {
  ops::Builder b;
  const int x = b.input(kFloat, {1});
  const int folded = b.add(ops::Neg{}, {b.constant<float>({1}, {5})});
  const int sum = b.add(ops::Add{}, {x, folded});
  const int renamed = b.add(ops::Reshape{}, {sum, b.integers({1, 1})});
  for (const int tensor : {x, folded, sum, sum, renamed}) b.output(tensor);
  for (const char* backends : {"reference", "cpu"}) {
    std::vector<float> values;
    for (const Array& output : must(run(share(b), {Array::of<float>({1})}, backends)))
      values.push_back(output.as<float>().at(0));
    EXPECT_THAT(values, ElementsAre(1, -5, -4, -4, -4)) << backends;
  }
}

TEST(Folding, FollowsShapesThroughAResize) {
  ops::Builder b;
  const int x = b.input(kFloat, {2, 3});
  const int shape = b.add(ops::ShapeOf{}, {x}, {{ElementType::int32}});
  const int flat = b.add(ops::Reshape{}, {x, b.integers({-1})});
  b.output(b.add(ops::Reshape{}, {flat, shape}));

  const auto interpreter = must(create_interpreter(share(b), {.backends = "cpu"}));
  ASSERT_OK(interpreter->resize_input(0, {4, 5}));
  ASSERT_OK(interpreter->allocate_tensors());
  EXPECT_THAT(placement(*interpreter), ElementsAre("constant", "cpu", "cpu"));
  EXPECT_EQ(interpreter->output(0).shape, (Shape{4, 5}));
}

TEST(Folding, AConstantThatOneBackendReleasesStillReachesAnother) {
  ops::Builder b;
  const int half = b.constant<Float16>({1, 2}, {to_float16(2), to_float16(3)});
  const int weights = b.add(ops::Dequantize{}, {half}, {{kFloat}});
  const int x = b.input(kFloat, {1, 2});
  b.output(b.add(ops::Mul{}, {x, weights}));
  b.output(b.add(ops::FullyConnected{}, {x, weights}));

  ScriptedBackend early("early", {1});
  Registry registry;
  ASSERT_OK(registry.add_backend(early.table()));
  const auto interpreter = must(create_interpreter(share(b), {.backends = "early,cpu"}, registry));
  const Arrays outputs = must(run(*interpreter, {Array::of<float>({10, 100})}));
  EXPECT_THAT(placement(*interpreter), ElementsAre("constant", "early", "cpu"));
  EXPECT_THAT(outputs[0].as<float>(), ElementsAre(20, 300));
  EXPECT_THAT(outputs[1].as<float>(), ElementsAre(320));
}

TEST(Folding, ALongChainNeedsNoDeepStack) {
  ops::Builder b;
  int x = b.constant<float>({1}, {1});
  for (int i = 0; i < 50001; ++i) x = b.add(ops::Neg{}, {x});
  b.output(x);
  EXPECT_THAT(must(run(share(std::move(b)), {}))[0].as<float>(), ElementsAre(-1));
}

TEST(Folding, LetsGoOfIntermediates) {
  constexpr int kSize = 1 << 18, kLinks = 48;
  ops::Builder b;
  int link = b.add(ops::Fill{}, {b.integers({kSize}), b.constant<float>({}, {0})}, {{kFloat}}), sum = link;
  for (int i = 0; i < kLinks; ++i) {
    link = b.add(ops::Add{}, {link, b.constant<float>({}, {1})});
    sum = b.add(ops::Add{}, {sum, link});
  }
  b.output(sum);
  const Limits limits{.memory_bytes = 24 << 20};  // a quarter of them all
  const auto interpreter = must(create_interpreter(share(b), {.backends = "reference", .limits = limits}));
  EXPECT_THAT(must(run(*interpreter, {}))[0].as<float>(), testing::Each(kLinks * (kLinks + 1) / 2));
  EXPECT_THAT(placement(*interpreter), testing::Each("constant"));
}

TEST(Folding, LeavesAHugeComputationToTheInvoke) {
  ops::Builder b;
  const int ones = b.add(ops::Fill{}, {b.integers({700, 700}), b.constant<float>({}, {1})}, {{kFloat}});
  b.output(b.add(ops::BatchMatMul{}, {ones, ones}));
  const int image = b.add(ops::Reshape{}, {ones, b.integers({1, 700, 700, 1})});
  b.output(b.add(ops::MaxPool2D{.filter_h = 300, .filter_w = 300}, {image}));
  b.output(b.add(ops::AddN{}, std::vector(1000, ones)));
  const auto interpreter = must(create_interpreter(share(b), {.backends = "cpu"}));
  ASSERT_OK(interpreter->allocate_tensors());
  const auto left = testing::Ne("constant");
  EXPECT_THAT(placement(*interpreter), ElementsAre("constant", "cpu", "constant", left, left));
}

TEST(Folding, CanBeCancelledWithoutAnEventAndDoneAgain) {
  ops::Builder b;
  const int folded = b.add(ops::Neg{}, {b.constant<float>({1}, {5})});
  b.output(b.add(ops::Add{}, {b.input(kFloat, {1}), folded}));
  ScriptedBackend vendor("vendor", {1});
  Registry registry;
  ASSERT_OK(registry.add_backend(vendor.table()));
  const auto interpreter = must(create_interpreter(share(b), {.backends = "vendor,cpu"}, registry));
  Status evaluated;
  vendor.before_compile = [&](const sdk::Partition& partition) {
    interpreter->cancel();
    return evaluated = partition.graph().value(folded).status();
  };
  const Status status = interpreter->allocate_tensors();
  ASSERT_FALSE(status.ok());
  EXPECT_EQ(status.error().code(), ErrorCode::cancelled);
  EXPECT_ERROR(evaluated, "cancelled");
  vendor.before_compile = [](const sdk::Partition&) { return Status(); };
  EXPECT_THAT(must(run(*interpreter, {Array::of<float>({1})}))[0].as<float>(), ElementsAre(-4));
  EXPECT_THAT(placement(*interpreter), ElementsAre("constant", "vendor"));
  EXPECT_TRUE(interpreter->events().empty());
}

TEST(Interpreter, ChecksTheValuesThatItIsGivenAndAskedFor) {
  ops::Builder b;
  b.output(b.add(ops::Neg{}, {b.input(kFloat, {1, 2})}));
  const auto interpreter = must(create_interpreter(share(b)));
  const std::vector<float> values{1, 2};
  EXPECT_ERROR(interpreter->set_input(0, values), "tensors must be allocated");
  EXPECT_ERROR(interpreter->get_output<float>(0), "output 0 has no memory yet");
  ASSERT_OK(interpreter->allocate_tensors());
  EXPECT_ERROR(interpreter->set_input(1, values), "input 1 does not exist");
  EXPECT_ERROR(interpreter->set_input(0, std::vector<int32_t>{1, 2}), "input 0 is float32, not int32");
  EXPECT_ERROR(interpreter->set_input(0, std::array{1.0f, 2.0f, 3.0f}), "takes 2 values, not 3");
  ASSERT_OK(interpreter->set_input(0, values));
  ASSERT_OK(interpreter->invoke());
  EXPECT_ERROR(interpreter->get_output<int8_t>(0), "output 0 is float32, not int8");
  EXPECT_THAT(must(interpreter->get_output<float>(0)), ElementsAre(-1, -2));
}

TEST(Interpreter, AFaultInTheDataNamesTheNodeAndDoesNotStick) {
  ops::Builder b;
  b.output(b.add(ops::Gather{}, {b.constant<float>({2}, {5, 6}), b.input(ElementType::int32, {1})}));
  const auto interpreter = must(create_interpreter(share(b), {.backends = "reference"}));
  EXPECT_ERROR(run(*interpreter, {Array::of<int32_t>({2})}), "node 0 (GATHER) on reference: ");
  EXPECT_THAT(must(run(*interpreter, {Array::of<int32_t>({1})}))[0].as<float>(), ElementsAre(6));
}

TEST(Interpreter, AShapeFromAnInputIsCheckedAtEachInvoke) {
  ops::Builder b;
  const int x = b.input(kFloat, {6});
  b.output(b.add(ops::Reshape{}, {x, b.input(ElementType::int32, {2})}));
  const auto interpreter = must(create_interpreter(share(b), {.backends = "reference"}));
  const Array data = Array::of<float>({1, 2, 3, 4, 5, 6});
  EXPECT_EQ(must(run(*interpreter, {data, Array::of<int32_t>({3, 2})}))[0].shape, (Shape{3, 2}));
  EXPECT_ERROR(run(*interpreter, {data, Array::of<int32_t>({4, 2})}), "node 0 (RESHAPE)");
  EXPECT_EQ(must(run(*interpreter, {data, Array::of<int32_t>({1, -1})}))[0].shape, (Shape{1, 6}));
}

TEST(Interpreter, TheProfileCoversEveryNodeInOrder) {
  const auto interpreter = must(create_interpreter(chain_of(3), {.backends = "cpu"}));
  ASSERT_OK(interpreter->allocate_tensors());
  Profile profile;
  ASSERT_OK(interpreter->invoke(&profile));
  std::vector<int> nodes;
  for (const ProfileSpan& span : profile) nodes.insert(nodes.end(), span.nodes.begin(), span.nodes.end());
  EXPECT_THAT(nodes, ElementsAre(0, 1, 2));
  EXPECT_TRUE(std::ranges::is_sorted(profile, {}, &ProfileSpan::begin_ns));
}

TEST(Threads, ShareOneModelAndPassInterpretersAround) {
  ops::Builder b;
  const int weights = b.constant<float>({256, 256}, std::vector<float>(65536, 0.5f));
  b.output(b.add(ops::FullyConnected{}, {b.input(kFloat, {16, 256}), weights}));
  const auto model = share(b);

  const auto work = [&](float value) {
    // Made on one thread, and invoked on a new one each time.
    const auto interpreter = must(create_interpreter(model, {.backends = "cpu", .threads = 2}));
    const Arrays input{Array::of(std::vector<float>(4096, value))};
    int right = 0;
    for (int i = 0; i < 20; ++i) {
      const Arrays output = std::async(std::launch::async, [&] { return must(run(*interpreter, input)); }).get();
      right += output[0].as<float>() == std::vector<float>(4096, 128 * value) ? 1 : 0;
    }
    return right;
  };
  std::vector<std::future<int>> results;
  for (const float value : {1.f, 2.f, 3.f, 4.f}) results.push_back(std::async(std::launch::async, work, value));
  for (auto& result : results) EXPECT_EQ(result.get(), 20);
}

}  // namespace
}  // namespace deputy::test
