// Each style of the faulty plugin is honest, and does differ from the reference.
#include <chrono>

#include "deputy/ops/binary.h"
#include "deputy/ops/unary.h"
#include "network.h"

namespace deputy::test {
namespace {

Arrays in_style(const char* style, const std::shared_ptr<const Model>& model, const Arrays& inputs) {
  return must(run(model, inputs, unchecked(FAULTY_PLUGIN, format("style={}", style))));
}

// Each is one node, with scales for each channel where it has weights.
std::vector<std::shared_ptr<const Model>> requantizing_nodes() {
  const auto per_channel = [](int axis) { return Quantization{{0.001f, 0.002f, 0.003f}, {0, 0, 0}, axis}; };
  const ops::OutputType out = Network::scaled(0.013f, -7);
  std::array<Network, 4> n;
  const auto bias = [](Network& each) { return each.constant<int32_t>({3}, {900, -4000, 77}); };
  return {
      n[0].ending_in({n[0].add(
          ops::Conv2D{}, {n[0].bytes_in({1, 9, 9, 3}), n[0].bytes({3, 3, 3, 3}, per_channel(0)), bias(n[0])}, out)}),
      n[1].ending_in(
          {n[1].add(ops::DepthwiseConv2D{},
                    {n[1].bytes_in({1, 9, 9, 3}), n[1].bytes({1, 3, 3, 3}, per_channel(3)), bias(n[1])}, out)}),
      n[2].ending_in(
          {n[2].add(ops::FullyConnected{}, {n[2].bytes_in({80, 20}), n[2].bytes({3, 20}), bias(n[2])}, out)}),
      n[3].ending_in(
          {n[3].add(ops::Mul{ops::Activation::relu_n1_to_1}, {n[3].bytes_in({240}), n[3].bytes_in({240})}, out)}),
  };
}

double mean_error(const Array& actual, const Array& expected) {
  const std::vector<int8_t> got = actual.as<int8_t>(), wanted = expected.as<int8_t>();
  double sum = 0;
  for (size_t i = 0; i < got.size(); ++i) sum += got[i] - wanted[i];
  return sum / static_cast<double>(got.size());
}

TEST(Style, TruncatingIsHalfAStepLowAndWithinOne) {
  for (const auto& model : requantizing_nodes()) {
    const Arrays inputs = random_inputs(*model, 1), expected = must(run(model, inputs));
    const Arrays actual = in_style("truncating", model, inputs);
    EXPECT_EQ(distance(actual, expected), 1);
    EXPECT_NEAR(mean_error(actual[0], expected[0]), -0.5, 0.15);
  }
}

TEST(Style, TrueValueHasNoBiasAndIsWithinOneStep) {
  for (const auto& model : requantizing_nodes()) {
    const Arrays inputs = random_inputs(*model, 1), expected = must(run(model, inputs));
    const Arrays actual = in_style("true_value", model, inputs);
    EXPECT_LE(distance(actual, expected), 1);
    EXPECT_NEAR(mean_error(actual[0], expected[0]), 0, 0.05);
  }
}

TEST(Style, TrueValueOfInt16ExpIsNearerThanTheReference) {
  constexpr float kIn = 1.f / 1024, kOut = 1.f / 1024;
  std::vector<int16_t> stored;
  for (int value = -4000; value < 3500; value += 7) stored.push_back(static_cast<int16_t>(value));
  Network n;
  const int x = n.input(ElementType::int16, {static_cast<int>(stored.size())}, Quantization::per_tensor(kIn, 0));
  const auto model = n.ending_in({n.add(ops::Exp{}, {x}, Network::scaled(kOut, 0, ElementType::int16))});
  const Arrays inputs{Array::of(stored)}, actual = in_style("true_value", model, inputs);
  const std::vector<int16_t> results = actual[0].as<int16_t>();
  for (size_t i = 0; i < stored.size(); ++i) EXPECT_NEAR(results[i], std::exp(double{kIn} * stored[i]) / kOut, 0.51);
  EXPECT_GT(distance(actual, must(run(model, inputs))), 1);
}

// The convolution's step is eight of the sum's, so the reference's rounding between them is worth four.
TEST(Style, FusedAddSkipsTheRoundingOfAnInteriorTensor) {
  const auto block = [](bool is_interior) {
    Network n;
    const int x = n.bytes_in({1, 8, 8, 1});
    const int filter = n.constant<int8_t>({1, 1, 1, 1}, {-37}, Quantization::per_tensor(0.01f, 0));
    const int product = n.add(ops::Conv2D{}, {x, filter}, Network::scaled(0.08f));
    const int sum = n.add(ops::Add{}, {x, product});
    return is_interior ? n.ending_in({sum}) : n.ending_in({sum, product});
  };
  const Arrays inputs = random_inputs(*block(true), 1), fused = in_style("fused_add", block(true), inputs);
  const std::vector<int8_t> x = inputs[0].as<int8_t>(), sums = fused[0].as<int8_t>();
  for (size_t i = 0; i < x.size(); ++i) EXPECT_NEAR(sums[i], x[i] * 0.63, 0.501);
  EXPECT_GT(distance(fused, must(run(block(true), inputs))), 1);
  EXPECT_EQ(in_style("fused_add", block(false), inputs), must(run(block(false), inputs)));
}

TEST(Style, Fp16RoundsInputsWeightsAndResults) {
  const auto rounded = [](float value) { return to_float(to_float16(value)); };
  Network n;
  const auto model = n.ending_in({n.add(ops::Mul{}, {n.floats_in({64}), n.constant<float>({1}, {0.7f})})});
  const Arrays inputs = random_inputs(*model, 1);
  std::vector<float> expected = inputs[0].as<float>();
  for (float& value : expected) value = rounded(rounded(value) * rounded(0.7f));
  EXPECT_EQ(in_style("fp16", model, inputs)[0].as<float>(), expected);
}

TEST(Style, SlowCompilerWaitsASecondAndIsRight) {
  const auto model = requantizing_nodes()[0];
  const Arrays inputs = random_inputs(*model, 1), expected = must(run(model, inputs));
  const auto start = std::chrono::steady_clock::now();
  EXPECT_EQ(in_style("slow_compiler", model, inputs), expected);
  EXPECT_GE(std::chrono::steady_clock::now() - start, std::chrono::seconds(1));
}

}  // namespace
}  // namespace deputy::test
