// The reference kernels on cases small enough to work out by hand. tests/peer compares them with LiteRT's at large.
#include <cmath>

#include "deputy/ops/binary.h"
#include "deputy/ops/conversion.h"
#include "deputy/ops/convolution.h"
#include "deputy/ops/detection.h"
#include "deputy/ops/indexing.h"
#include "deputy/ops/layout.h"
#include "deputy/ops/matmul.h"
#include "deputy/ops/pooling.h"
#include "deputy/ops/reduction.h"
#include "deputy/ops/resize.h"
#include "deputy/ops/slicing.h"
#include "deputy/ops/unary.h"
#include "one_node.h"

namespace deputy::test {
namespace {

using namespace ops;
using enum ElementType;
using testing::ElementsAre;
using testing::FloatNear;

Array floats(const std::vector<float>& values) { return Array::of(values); }
Array bytes(const std::vector<int8_t>& values) { return Array::of(values); }
Array ints(const std::vector<int32_t>& values) { return Array::of(values); }

template <class T = float>
std::vector<T> result(const OneNode& sample, const Arrays& inputs) {
  return must(run(sample.model(), inputs))[0].as<T>();
}

TEST(Kernels, ConvolutionPadsAtTheEndAndClamps) {
  const OneNode conv(Conv2D{.activation = Activation::relu}, {f32({1, 2, 2, 1}), f32({1, 2, 2, 1}), f32({1})});
  EXPECT_THAT(result(conv, {floats({1, 2, 3, 4}), floats({1, 10, 100, 1000}), floats({-5})}),
              ElementsAre(4316, 397, 38, 0));
}

TEST(Kernels, TransposedConvolutionAddsWhereWindowsOverlap) {
  const OneNode conv(TransposeConvBias{.padding = Padding::valid, .stride_w = 2},
                     {f32({1, 1, 2, 1}), f32({1, 1, 3, 1}), f32({1})});
  EXPECT_THAT(result(conv, {floats({1, 10}), floats({1, 2, 3}), floats({0.5f})}),
              ElementsAre(1.5, 2.5, 13.5, 20.5, 30.5));
}

// 5/4 becomes 2.5, then 3, then 1.5, then 2 in a convolution.
TEST(Kernels, ConvolutionRoundsTwiceAndFullyConnectedOnce) {
  const std::vector<Operand> output{i8({}, 4)};
  const Arrays inputs{bytes({5}), bytes({1})};
  EXPECT_THAT(result<int8_t>({Conv2D{}, {i8({1, 1, 1, 1}, 1), i8({1, 1, 1, 1}, 1)}, output}, inputs), ElementsAre(2));
  EXPECT_THAT(result<int8_t>({FullyConnected{}, {i8({1, 1}, 1), i8({1, 1}, 1)}, output}, inputs), ElementsAre(1));
}

TEST(Kernels, FullyConnectedOfNoValuesIsItsBias) {
  EXPECT_THAT(result({FullyConnected{}, {f32({2, 1, 0}), f32({2, 0}), f32({2})}}, {{}, {}, floats({3, 4})}),
              ElementsAre(3, 4, 3, 4));
}

TEST(Kernels, HybridProductsQuantizeEachRowToItsOwnRange) {
  EXPECT_THAT(result({FullyConnected{}, {f32({2, 2}), i8({1, 2})}}, {floats({127, 1.4f, 254, 1.4f}), bytes({0, 2})}),
              ElementsAre(1, 2));
}

TEST(Kernels, FloatSumsKeepSmallTerms) {
  EXPECT_THAT(result({Sum{}, {f32({3}), integers({0})}}, {floats({1e8f, 1, -1e8f})}), ElementsAre(1));
}

TEST(Kernels, AveragePoolCountsNoPaddingAndRoundsAwayFromZero) {
  EXPECT_THAT(result<int8_t>({AveragePool2D{.filter_w = 2}, {i8({1, 1, 4, 1})}}, {bytes({-1, -2, 5, 9})}),
              ElementsAre(-2, 2, 7, 9));
}

TEST(Kernels, QuantizedArithmeticSaturates) {
  const std::vector<Operand> in{i8({3}, 0.5f, 10), i8({3}, 0.25f)};
  const std::vector<Operand> out{i8({}, 0.25f, -1)};
  EXPECT_THAT(result<int8_t>({Add{}, in, out}, {bytes({12, 127, -128}), bytes({3, 0, 0})}), ElementsAre(6, 127, -128));
  EXPECT_THAT(result<int8_t>({Div{}, in, out}, {bytes({22, 10, 11}), bytes({-8, 100, 100})}), ElementsAre(-13, -1, -1));
}

TEST(Kernels, QuantizedSumSubtractsTheZeroPoint) {
  EXPECT_THAT(result<int8_t>({Sum{}, {i8({2, 2}, 1, 3), integers({1})}}, {bytes({-10, -20, 100, 100})}),
              ElementsAre(-33, 127));
}

TEST(Kernels, IntegerDivision) {
  const std::vector<Operand> in{i32({4}), i32({4})};
  const Arrays values{ints({7, -7, 7, INT32_MIN}), ints({2, 2, -2, -1})};
  EXPECT_THAT(result<int32_t>({Div{}, in}, values), ElementsAre(3, -3, -3, INT32_MIN));
  EXPECT_THAT(result<int32_t>({FloorDiv{}, in}, values), ElementsAre(3, -4, -4, INT32_MIN));
  EXPECT_THAT(result<int32_t>({FloorMod{}, in}, values), ElementsAre(1, 1, -1, 0));
  EXPECT_ERROR(run(OneNode(FloorDiv{}, in).model(), {values[0], ints({1, 1, 0, 1})}), "division by zero");
  EXPECT_ERROR(run(OneNode(Pow{}, in).model(), values), "integer exponent -2 is negative");
}

TEST(Kernels, Rounding) {
  const Arrays ties{floats({0.5f, 1.5f, -2.5f, 1e30f})};
  EXPECT_THAT(result({Round{}, {f32({4})}}, ties), ElementsAre(0, 2, -2, 1e30f));
  EXPECT_THAT(result<int8_t>({Quantize{}, {f32({4})}, {i8({}, 1)}}, ties), ElementsAre(1, 2, -3, 127));
  EXPECT_THAT(result<int32_t>({Cast{}, {f32({4})}, {i32({})}}, ties), ElementsAre(0, 1, -2, INT32_MAX));
}

TEST(Kernels, Softmax) {
  EXPECT_THAT(result({Softmax{}, {f32({3})}}, {floats({std::log(3.0f), 0, -INFINITY})}),
              ElementsAre(FloatNear(0.75f, 1e-7f), FloatNear(0.25f, 1e-7f), 0));
  const Operand probabilities = i8({}, 1.0f / 256, -128);
  EXPECT_THAT(result<int8_t>({Softmax{}, {i8({2}, std::log(3.0f))}, {probabilities}}, {bytes({1, 0})}),
              ElementsAre(64, -64));
  // The sum of so many would not fit 32 bits.
  EXPECT_THAT(result<int8_t>({Softmax{}, {i8({8192})}, {probabilities}}, {bytes(std::vector<int8_t>(8192))}),
              testing::Each(-128));
}

TEST(Kernels, Layout) {
  const Operand x = f32({2, 3});
  const Arrays values{floats({1, 2, 3, 4, 5, 6})};
  EXPECT_THAT(result({Transpose{}, {x, integers({1, 0})}}, values), ElementsAre(1, 4, 2, 5, 3, 6));
  EXPECT_THAT(
      result({StridedSlice{.end_mask = 2}, {x, integers({0, -1}), integers({2, 0}), integers({1, -2})}}, values),
      ElementsAre(3, 1, 6, 4));
  EXPECT_THAT(result<int8_t>({Pad{}, {i8({1}, 1, -5), integers({1, 2}, Shape{1, 2})}}, {bytes({9})}),
              ElementsAre(-5, 9, -5, -5));
  EXPECT_THAT(
      result({ResizeBilinear{.half_pixel_centers = true}, {f32({1, 1, 2, 1}), integers({1, 4})}}, {floats({0, 8})}),
      ElementsAre(0, 2, 6, 8));
}

TEST(Kernels, IndicesAreChecked) {
  const Array table = floats({1, 2, 3, 4, 5, 6});
  const OneNode gather(Gather{.axis = 1}, {f32({2, 3}), i32({2})});
  EXPECT_THAT(result(gather, {table, ints({2, 0})}), ElementsAre(3, 1, 6, 4));
  EXPECT_ERROR(run(gather.model(), {table, ints({0, 3})}), "index 3 is out of range for axis 1 of shape [2, 3]");
  EXPECT_ERROR(run(OneNode(GatherNd{}, {f32({2, 3}), i32({2})}).model(), {table, ints({1, -1})}),
               "index -1 is out of range for axis 1 of shape [2, 3]");
}

TEST(Kernels, WhereShrinksToNothingAndGrowsAgain) {
  const auto interpreter =
      must(create_interpreter(OneNode(Where{}, {f32({2, 2})}, {{int64}}).model(), {.backends = "reference"}));
  EXPECT_THAT(must(run(*interpreter, {floats({0, 5, 0, 0})}))[0].as<int64_t>(), ElementsAre(0, 1));
  EXPECT_EQ(must(run(*interpreter, {floats({0, 0, 0, 0})}))[0].shape, Shape({0, 2}));
  EXPECT_THAT(must(run(*interpreter, {floats({0, 0, -1, 1})}))[0].as<int64_t>(), ElementsAre(1, 0, 1, 1));
}

// The first two boxes coincide, and score best in different classes. The third scores too little.
TEST(Kernels, DetectionSuppressesAcrossOrWithinClasses) {
  DetectionPostProcess op{.max_detections = 3,
                          .num_classes = 2,
                          .nms_score_threshold = 0.3f,
                          .nms_iou_threshold = 0.5f,
                          .y_scale = 1,
                          .x_scale = 1,
                          .h_scale = 1,
                          .w_scale = 1};
  const auto detect = [&] {
    const OneNode node(op, {f32({1, 3, 4}), f32({1, 3, 2}), f32({3, 4})}, std::vector<Operand>(4));
    return must(run(node.model(), {floats(std::vector<float>(12)), floats({0.5, 0, 0, 0.75, 0.25, 0}),
                                   floats({2, 3, 2, 4, 2, 3, 2, 4, 9, 9, 1, 1})}));
  };
  const Arrays across = detect();
  EXPECT_THAT(across[0].as<float>(), ElementsAre(1, 1, 3, 5, 0, 0, 0, 0, 0, 0, 0, 0));
  EXPECT_THAT(across[1].as<float>(), ElementsAre(1, 0, 0));
  EXPECT_THAT(across[3].as<float>(), ElementsAre(1));
  op.use_regular_nms = true;
  const Arrays within = detect();
  EXPECT_THAT(within[2].as<float>(), ElementsAre(0.75, 0.5, 0));
  EXPECT_THAT(within[3].as<float>(), ElementsAre(2));
}

}  // namespace
}  // namespace deputy::test
