#include "deputy/quantize/shadow.h"

#include "networks.h"

namespace deputy::quantize {
namespace {

using testing::FloatNear;
using testing::Pointwise;

// 0.5 x + 0.25 y + 1, and 1 - x, in an output that ends at 1.27.
Model quantized_layer(bool with_relu) {
  Builder b;
  const int x = b.input(int8, {1, 2}, Quantization::per_tensor(0.1F, 0));
  const int weights = b.constant<int8_t>({2, 2}, {2, 1, -4, 0}, Quantization::per_tensor(0.25F, 0));
  const int bias = b.constant<int32_t>({2}, {40, 40}, Quantization::per_tensor(0.025F, 0));
  const int y =
      b.add(ops::FullyConnected{}, {x, weights, bias}, ops::OutputType{int8, Quantization::per_tensor(0.01F, 0)});
  b.output(with_relu ? b.add(ops::Relu{}, {y}) : y);
  return std::move(b).finish();
}

TEST(Shadow, RunsTheTwinOnDequantizedInputsAndBias) {
  for (const char* backends : {"reference", "cpu"}) {
    Shadow shadow = must(Shadow::create(quantized_layer(false), {0, 0}, {.backends = backends}));
    EXPECT_ERROR(shadow.output_quantization(), "has not run");
    ASSERT_OK(shadow.run({{int8, {1, 2}, test::Array::of<int8_t>({20, 4}).bytes}}));
    EXPECT_THAT(shadow.twin().output(), Pointwise(FloatNear(1e-6F), Floats{2.1F, -1}));
    EXPECT_THAT(shadow.output(), Pointwise(FloatNear(1e-6F), Floats{1.27F, -1}));
    ASSERT_OK(shadow.run({array_of({0.03F, 0}, {1, 2})}));  // rounds to 0 for both
    EXPECT_THAT(shadow.twin().output(), Pointwise(FloatNear(1e-6F), Floats{1, 1}));
    EXPECT_NEAR(shadow.deviation().largest_error, 0.83, 1e-6);
    EXPECT_NEAR(shadow.deviation().snr_db(), 10.317, 0.001);  // 7.41 over 0.83 squared
    EXPECT_EQ(shadow.deviation().clipped_share(), 0.25);
  }
}

TEST(Shadow, ChoosesAScaleAndMindsARelu) {
  for (const bool with_relu : {false, true}) {
    Shadow shadow = must(Shadow::create(quantized_layer(with_relu), {0, 0}));
    ASSERT_OK(shadow.run({array_of({2, 0.4F}, {1, 2})}));
    EXPECT_EQ(must(shadow.output_quantization()), must(shadow.output_quantization(0, with_relu)));
    EXPECT_FLOAT_EQ(must(shadow.output_quantization()).scale(), (with_relu ? 2.1F : 3.1F) / 255);
    EXPECT_EQ(must(shadow.output_quantization()).zero_point(), with_relu ? -128 : -46);
    EXPECT_ERROR(shadow.output_quantization(1), "output 1 does not exist");
    EXPECT_ERROR(shadow.run({}), "takes 1 value, not 0");
  }
  EXPECT_ERROR(Shadow::create(quantized_layer(false), {0, 1}), "node 1 does not exist");
}

TEST(Shadow, TheReportFindsTheLayerThatClips) {
  Request request{.measures_layers = true};
  ASSERT_OK(request.specs.set_mode("int8"));
  request.specs.serialized_quant_stats = R"(entries { name: "t3" params { min_max { min: -0.5 max: 0.5 } } }
                                            entries { name: "t7" params { min_max { min: -20 max: 20 } } })";
  const std::vector<Layer> layers =
      must(calibrated(perceptron(), noise_feeds(16, 64))->quantize(request)).report.layers;
  EXPECT_LT(layers[0].own->snr_db(), 8);
  EXPECT_GT(layers[0].own->clipped_share(), 0.4);
  EXPECT_GT(layers[1].own->snr_db(), 40);
  EXPECT_LT(layers[1].accumulated->snr_db(), 12);
  EXPECT_EQ(layers[2].own->clipped, 0);
  EXPECT_LT(layers[2].range_use, 0.15);
}

}  // namespace
}  // namespace deputy::quantize
