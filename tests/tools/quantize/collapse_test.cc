// Each collapse is shown without its repair, and then with the right values.
#include <cmath>

#include "deputy/ops/conversion.h"
#include "deputy/ops/layout.h"
#include "deputy/ops/pooling.h"
#include "deputy/ops/ranking.h"
#include "deputy/ops/reduction.h"
#include "deputy/ops/reshape.h"
#include "networks.h"

namespace deputy::quantize {
namespace {

using testing::FloatNear;
using testing::Pointwise;

struct Both {
  Made broken;
  Made repaired;
};

Both with_and_without_repair(const Model& model, const Feeds& feeds, std::string_view kind) {
  Both both{make(model, R"({"mode": "int8", "repair_collapses": false})", feeds),
            make(model, R"({"mode": "int8"})", feeds)};
  for (const Made* made : {&both.broken, &both.repaired}) {
    EXPECT_EQ(made->report.findings.size(), 1U);
    EXPECT_EQ(made->report.findings.at(0).kind, kind);
    EXPECT_EQ(made->report.findings.at(0).repaired, made == &both.repaired);
  }
  return both;
}

Model detector_head() {
  Builder b;
  const int boxes = b.add(ops::Mul{}, {b.input(float32, {1, 2}), b.constant<float>({1}, {640})});
  const int scores = b.add(ops::Logistic{}, {b.input(float32, {1, 2})});
  b.output(b.add(ops::Reshape{}, {b.add(ops::Concatenation{.axis = 1}, {boxes, scores}), b.integers({2, 2})}));
  return std::move(b).finish();
}

TEST(Collapse, ScoresBesideBoxes) {
  const Feeds feeds{{{0, 1}, {-3, 3}}, {{0.2F, 0.6F}, {-1, 2}}};
  const auto [broken, repaired] = with_and_without_repair(detector_head(), feeds, "concatenation");
  EXPECT_THAT(broken.run(feeds[1]), testing::ElementsAre(FloatNear(128, 2), FloatNear(384, 2), 0, 0));
  const auto right =
      testing::ElementsAre(FloatNear(128, 2), FloatNear(384, 2), FloatNear(0.269F, 0.02F), FloatNear(0.881F, 0.02F));
  EXPECT_THAT(repaired.run(feeds[1]), right);
  EXPECT_EQ(repaired.forms(), "int8 int8 float32 float32");

  const Made integers = make(detector_head(), R"({"mode": "int8", "allow_float": false})", feeds);
  EXPECT_EQ(integers.forms(), "int8 int8 int16x8 int16x8");
  EXPECT_THAT(integers.run(feeds[1]), right);
  const Made narrow = make(detector_head(), R"({"mode": "int8", "inference_output_type": "int8"})", feeds);
  EXPECT_THAT(narrow.report.findings.at(0).message, testing::HasSubstr("a float output would repair that"));
  EXPECT_FALSE(narrow.report.findings.at(0).repaired);
}

TEST(Collapse, BiasOfAChannelWithTinyWeights) {
  Builder b;
  b.output(b.add(ops::FullyConnected{}, {b.input(float32, {1, 2}), b.constant<float>({2, 2}, {1e-12F, -2e-12F, 1, 1}),
                                         b.constant<float>({2}, {3, 0})}));
  const Feeds feeds{{{-1, -1}}, {{1, 1}}};
  const auto [broken, repaired] = with_and_without_repair(std::move(b).finish(), feeds, "bias_overflow");
  EXPECT_LT(std::abs(broken.run({{0.5F, 0.25F}})[0]), 0.1);
  EXPECT_THAT(repaired.run({{0.5F, 0.25F}}), Pointwise(FloatNear(0.02F), Floats{3, 0.75F}));
}

TEST(Collapse, AddWhoseTermsCancel) {
  Builder b;
  const int x = b.input(float32, {2});
  b.output(b.add(ops::Add{}, {x, b.input(float32, {2})}));
  const Feeds feeds{{{100, 1e-8F}, {-100, 0}}};
  const auto [broken, repaired] = with_and_without_repair(std::move(b).finish(), feeds, "tiny_scale");
  const auto ratio = [](const Made& made) {
    return made.operand(OpCode::add, 0).quantization.scale() / made.operand(OpCode::add, -1).quantization.scale();
  };
  EXPECT_GT(ratio(broken), 0x1p19);  // past which LiteRT aborts
  EXPECT_NEAR(ratio(repaired), 128, 0.01);
  const float step = 100.0F / 255;
  EXPECT_THAT(repaired.run({{100, 11 * step}, {-100, -10 * step}}), Pointwise(FloatNear(0.01F), Floats{0, step}));
}

TEST(Collapse, AverageOfAFewLargeValues) {
  Builder b;
  const int image = b.add(ops::Relu{}, {b.input(float32, {1, 16, 16, 2})});
  b.output(b.add(ops::AveragePool2D{.padding = ops::Padding::valid, .filter_h = 16, .filter_w = 16}, {image}));
  Floats spots(512);
  spots[0] = 255;
  spots[1] = 102;
  const auto [broken, repaired] = with_and_without_repair(std::move(b).finish(), {{spots}}, "average");
  EXPECT_THAT(broken.run({spots}), Pointwise(FloatNear(0.01F), Floats{1, 0}));
  EXPECT_THAT(repaired.run({spots}), Pointwise(FloatNear(0.01F), Floats{0.996F, 0.398F}));
}

TEST(Collapse, LogSoftmaxBeyondItsRange) {
  Builder b;
  b.output(b.add(ops::LogSoftmax{}, {b.input(float32, {1, 3})}));
  const Model model = std::move(b).finish();
  const Feeds feeds{{{-20, 0, 20}}};
  const auto [broken, repaired] = with_and_without_repair(model, feeds, "log_softmax");
  EXPECT_THAT(broken.run(feeds[0]), Pointwise(FloatNear(0.1F), Floats{-15.94F, -15.94F, 0}));
  EXPECT_THAT(repaired.run(feeds[0]), Pointwise(FloatNear(0.001F), Floats{-40, -20, 0}));
  EXPECT_EQ(make(model, R"({"mode": "int8"})", {{{-2, 0, 2}}}).forms(), "int8");
}

TEST(Collapse, ScoresUnderAMask) {
  Builder b;
  b.output(
      b.add(ops::Softmax{}, {b.add(ops::Add{}, {b.input(float32, {1, 3}), b.constant<float>({3}, {0, 0, -1e4F})})}));
  const Feeds feeds{{{1, -1, 0}}};
  const auto [broken, repaired] = with_and_without_repair(std::move(b).finish(), feeds, "mask");
  EXPECT_THAT(broken.run(feeds[0]), Pointwise(FloatNear(0.01F), Floats{0.5F, 0.5F, 0}));
  EXPECT_THAT(repaired.run(feeds[0]), Pointwise(FloatNear(0.01F), Floats{0.881F, 0.119F, 0}));
}

TEST(Collapse, ProbabilityOfARareEvent) {
  Builder b;
  b.output(b.add(ops::Logistic{}, {b.add(ops::Mul{}, {b.input(float32, {2}), b.constant<float>({1}, {2})})}));
  const Model model = std::move(b).finish();
  const Feeds feeds{{{-3.5F, -4}}};
  const auto [broken, repaired] = with_and_without_repair(model, feeds, "probability");
  EXPECT_THAT(broken.run(feeds[0]), testing::Each(0x1p-8F));
  EXPECT_THAT(repaired.run(feeds[0]), Pointwise(FloatNear(1e-6F), Floats{9.11e-4F, 3.35e-4F}));
  EXPECT_EQ(make(model, R"({"mode": "int8"})", {{{-4, 0}}}).forms(), "int8 int8");
}

TEST(Collapse, RankingOfCloseScores) {
  Builder b;
  const int scores = b.add(ops::Mul{}, {b.input(float32, {1, 4}), b.constant<float>({4}, {-100, 1, 1.01F, 1.02F})});
  const int row = b.add(ops::Reshape{}, {scores, b.integers({4})});
  const auto best = b.add_node(ops::encode(ops::TopK{}), {row, b.constant<int32_t>({}, {3})}, {{float32}, {int32}});
  b.output(b.add(ops::Cast{}, {best[1]}, ops::OutputType{float32}));
  const Feeds feeds{{{1, 1, 1, 1}}};
  const auto [broken, repaired] = with_and_without_repair(std::move(b).finish(), feeds, "ranking");
  EXPECT_THAT(broken.run(feeds[0]), testing::ElementsAre(1, 2, 3));
  EXPECT_THAT(repaired.run(feeds[0]), testing::ElementsAre(3, 2, 1));
}

TEST(Collapse, PoolThatNamesTheLargestOfClosePixels) {
  Builder b;
  const int image = b.add(ops::Abs{}, {b.input(float32, {1, 1, 2, 1})});
  ops::MaxPoolWithArgmax op;
  op.pool.filter_w = op.pool.stride_w = 2;
  b.output(b.add_node(ops::encode(op), {image}, {{float32}, {float32}})[1]);
  const Feeds feeds{{{1, 1.001F}}};
  const auto [broken, repaired] = with_and_without_repair(std::move(b).finish(), feeds, "ranking");
  EXPECT_EQ(std::trunc(broken.run(feeds[0])[0]), 0);
  EXPECT_EQ(std::trunc(repaired.run(feeds[0])[0]), 1);
}

TEST(Collapse, AMaskDoesNotRoundAgain) {
  Builder b;
  const int x = b.input(float32, {3});
  const int truths = b.add(ops::Less{}, {x, b.constant<float>({1}, {0.9F})}, ops::OutputType{boolean});
  b.output(b.add(ops::Mul{}, {x, b.add(ops::Cast{}, {truths}, ops::OutputType{float32})}));
  const Feeds feeds{{{-1.55F, 0.37F, 1}}};
  const Made made = make(std::move(b).finish(), R"({"mode": "int8"})", feeds);
  EXPECT_THAT(made.run(feeds[0]), Pointwise(FloatNear(1e-6F), Floats{-1.55F, 0.37F, 0}));
}

TEST(Collapse, LogarithmOfASmallPower) {
  Builder b;
  const int x = b.input(float32, {2});
  b.output(b.add(ops::Log{}, {b.add(ops::Add{}, {b.add(ops::Mul{}, {x, x}), b.constant<float>({1}, {1e-6F})})}));
  const Feeds feeds{{{10, 0.1F}}, {{0, 0}}};
  const auto [broken, repaired] = with_and_without_repair(std::move(b).finish(), feeds, "pole");
  EXPECT_LT(broken.run(feeds[0])[1], -13);
  EXPECT_THAT(repaired.run(feeds[0]), Pointwise(FloatNear(0.01F), Floats{4.605F, -4.605F}));
}

TEST(Collapse, AnInputThatWasAlwaysZeroIsAWarning) {
  const Made made = make(perceptron(), R"({"mode": "int8"})", {{Floats(64, 0)}});
  EXPECT_THAT(made.report.findings.at(0).message, testing::HasSubstr("tensor 0 ('t0') was always 0"));
}

TEST(Collapse, AnInfiniteMaskStaysFloat) {
  Builder b;
  b.output(b.add(ops::Softmax{},
                 {b.add(ops::Add{}, {b.input(float32, {1, 3}), b.constant<float>({3}, {0, 0, -INFINITY})})}));
  const Made made = make(std::move(b).finish(), R"({"mode": "int8"})", {{{1, -1, 0}}});
  EXPECT_EQ(made.ops(), "ADD SOFTMAX");
  EXPECT_EQ(made.report.layers[1].reason, "tensor 2 ('t2') held NaN or infinity in calibration");
}

}  // namespace
}  // namespace deputy::quantize
