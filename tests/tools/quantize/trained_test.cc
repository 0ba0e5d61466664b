// Models that were trained with FAKE_QUANT nodes, and need no samples.
#include "deputy/ops/conversion.h"
#include "networks.h"

namespace deputy::quantize {
namespace {

using testing::FloatNear;
using testing::Pointwise;

Model trained(int bits, bool trains_weights = true) {
  Builder b;
  const int x = b.add(ops::FakeQuant{-1, 1.55F, 8}, {b.input(float32, {1, 2})});
  int weights = b.constant<float>({2, 2}, {0.7F, -0.3F, 0.1F, 0.5F});
  if (trains_weights) weights = b.add(ops::FakeQuant{-0.7F, 0.7F, std::min(bits, 8), true}, {weights});
  const int y = b.add(ops::FakeQuant{0, 0.75F, bits}, {b.add(ops::FullyConnected{}, {x, weights})});
  b.output(y);
  b.output(b.add(ops::Tanh{}, {y}));
  return std::move(b).finish();
}

const std::vector<Floats> kTrainedInputs{{0.5F, 0.2F}, {1.5F, -1}, {-1, 0.3F}};

TEST(Trained, RangesComeFromTheNodes) {
  const Made made = make(trained(8), R"({"inference_type": "int8"})");
  EXPECT_EQ(made.ops(), "QUANTIZE FULLY_CONNECTED TANH DEQUANTIZE DEQUANTIZE");
  EXPECT_FLOAT_EQ(made.operand(OpCode::fully_connected, 0).quantization.scale(), 0.01F);
  EXPECT_EQ(made.operand(OpCode::fully_connected, 0).quantization.zero_point(), -28);
  EXPECT_THAT(made.operand(OpCode::fully_connected, 1).quantization.scales,
              testing::ElementsAre(testing::FloatEq(0.7F / 127)));
  for (const Floats& input : kTrainedInputs)
    EXPECT_THAT(made.run({input}), Pointwise(FloatNear(1e-6F), run_floats(trained(8), {input})));
}

TEST(Trained, BitWidthsCountOnlyIfAskedFor) {
  EXPECT_FLOAT_EQ(
      make(trained(4), R"({"inference_type": "int8"})").operand(OpCode::fully_connected, -1).quantization.scale(),
      0.75F / 255);
  const std::string specs = R"({"inference_type": "int8", "use_fake_quant_num_bits": true})";
  const Made narrow = make(trained(4), specs);
  EXPECT_FLOAT_EQ(narrow.operand(OpCode::fully_connected, -1).quantization.scale(), 0.05F);
  EXPECT_FLOAT_EQ(narrow.operand(OpCode::fully_connected, 1).quantization.scale(), 0.1F);
  const Made wide = make(trained(12), specs);
  EXPECT_EQ(wide.operand(OpCode::fully_connected, -1).type, int16);
  for (const Floats& input : kTrainedInputs) {
    EXPECT_THAT(narrow.run({input}), Pointwise(FloatNear(1e-6F), run_floats(trained(4), {input})));
    EXPECT_THAT(wide.run({input}), Pointwise(FloatNear(3e-4F), run_floats(trained(12), {input})));
  }
}

TEST(Trained, WithoutInferredRangesOnlyWhatWasTrainedIsQuantized) {
  const std::string specs = R"({"inference_type": "int8", "disable_infer_tensor_range": true})";
  EXPECT_EQ(make(trained(8, false), R"({"inference_type": "int8"})").forms(), "int8 int8 int8 int8");
  EXPECT_EQ(make(trained(8), specs).forms(), "int8 int8 int8 float32");
  EXPECT_EQ(make(trained(8, false), specs).forms(), "int8 float32 int8 float32");
}

}  // namespace
}  // namespace deputy::quantize
