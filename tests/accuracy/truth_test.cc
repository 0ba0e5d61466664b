// The expected values are worked out here, in double, from the operators' formulas.
#include "deputy/accuracy/truth.h"

#include <cmath>

#include "deputy/base/abi_config.h"
#include "deputy/ops/binary.h"
#include "deputy/ops/conversion.h"
#include "deputy/ops/convolution.h"
#include "deputy/ops/matmul.h"
#include "deputy/ops/pooling.h"
#include "deputy/ops/reduction.h"
#include "deputy/ops/segment.h"
#include "deputy/ops/unary.h"
#include "deputy/reference/backend.h"
#include "deputy/runtime/host/backend.h"
#include "deputy/testing/support.h"

namespace deputy::accuracy {
namespace {

using testing::DoubleNear;
using testing::IsEmpty;
using testing::Pointwise;
using Reals = std::vector<double>;

Quantization steps_of(float scale, int32_t zero_point = 0) { return Quantization::per_tensor(scale, zero_point); }

// A model of one node, whose operands are all constants.
class Truth : public testing::Test {
 protected:
  template <class Op>
  Reals truth_of(const Op& op, std::vector<int32_t> inputs, const ops::OutputType& output) {
    ops::Builder copy = b_;
    copy.output(copy.add(op, std::move(inputs), output));
    model_ = test::share(std::move(copy));
    const Graph& graph = model_->graphs[0];
    const auto value_of = [&](int index) -> Result<arrays::Array> {
      const Tensor& tensor = graph.tensors[index];
      DEPUTY_REQUIRE(tensor.data, "it has no value");
      return arrays::Array{tensor.type, tensor.shape, {tensor.data->begin(), tensor.data->end()}};
    };
    const auto make_oracle = [] { return Backend::create(*reference::backend(), HostConfig(1, 0, {}, nullptr), {}); };
    return true_result(graph.nodes[0], graph.tensors, value_of, 0, make_oracle);
  }

  template <class T>
  std::vector<T> oracle_result() const {
    return test::must(test::run(model_, {}))[0].as<T>();
  }

  ops::Builder b_;
  std::shared_ptr<const Model> model_;
};

TEST_F(Truth, OfAnInt16ExpIsManyStepsFromTheOracle) {
  std::vector<int16_t> stored;
  for (int x = -32768; x < 32768; x += 13) stored.push_back(static_cast<int16_t>(x));
  const float in = 0x1p-12f, out = 0x1p-10f;
  const int x = b_.constant({static_cast<int32_t>(stored.size())}, stored, steps_of(in));
  Reals expected;
  for (const int16_t value : stored) expected.push_back(std::min(std::exp(value * double{in}) / out, 32767.0));
  EXPECT_THAT(truth_of(ops::Exp{}, {x}, {ElementType::int16, steps_of(out)}), Pointwise(DoubleNear(0.01), expected));

  const std::vector<int16_t> oracle = oracle_result<int16_t>();
  double farthest = 0;
  for (size_t i = 0; i < oracle.size(); ++i) farthest = std::max(farthest, std::abs(oracle[i] - expected[i]));
  EXPECT_GT(farthest, 10);
}

TEST_F(Truth, ABiasCountsInStepsOfAProductWhateverScaleItStates) {
  const int x = b_.constant<int8_t>({1, 2}, {13, -4}, steps_of(0.5f, 3));
  const int weights = b_.constant<int8_t>({4, 2}, {1, 2, -3, 5, 127, -127, 1, 1}, {{0.25f, 0.5f, 1, 2}, {0, 0, 0, 0}});
  for (const Quantization& stated : {Quantization(), steps_of(9)}) {
    const int bias = b_.constant<int32_t>({4}, {7, 100, 0, -50}, stated);
    // The sums of products are -4, -65, 2159 and 3. The third saturates, and the activation takes the last.
    EXPECT_THAT(truth_of(ops::FullyConnected{.activation = ops::Activation::relu}, {x, weights, bias},
                         {ElementType::int8, steps_of(2, -10)}),
                Pointwise(DoubleNear(1e-5), Reals{3 * 0.125 / 2 - 10, 35 * 0.25 / 2 - 10, 127, -10}));
  }
}

TEST_F(Truth, ATransposedConvolutionKeepsItsShapeAndFindsItsBias) {
  const int shape = b_.integers({1, 1, 2, 1});
  const int filter = b_.constant<int8_t>({1, 1, 2, 1}, {3, -5}, steps_of(0.5f));
  const int image = b_.constant<int16_t>({1, 1, 1, 1}, {1001}, steps_of(0.25f));
  const int bias = b_.constant<int64_t>({1}, {20});
  EXPECT_THAT(truth_of(ops::TransposeConv{.padding = ops::Padding::valid}, {shape, filter, image, bias},
                       {ElementType::int16, steps_of(1)}),
              Pointwise(DoubleNear(1e-3), Reals{3023 / 8.0, -4985 / 8.0}));
}

TEST_F(Truth, ADynamicRangeLayerDoesNotRoundItsInput) {
  const int x = b_.constant<float>({1, 2}, {100, 0.3f});
  const int packed = b_.constant(ElementType::int4, {1, 2}, std::array{std::byte{0xD0}}, steps_of(0.5f));  // 0 and -3
  EXPECT_THAT(truth_of(ops::FullyConnected{}, {x, packed}, {}), Pointwise(DoubleNear(1e-6), Reals{-0.45}));
  EXPECT_EQ(oracle_result<float>()[0], 0);
}

TEST_F(Truth, BlocksHaveScalesOfTheirOwn) {
  const int scales = b_.constant<Float16>({1, 2}, {to_float16(0.5f), to_float16(4)});
  const int weights = b_.constant(ElementType::int4, {1, 64}, std::vector(32, std::byte{0x21}),
                                  {.blocks = BlockQuantization{.scales = scales, .block_size = 32}});
  const int x = b_.constant({1, 64}, std::vector<float>(64, 0.25f));
  EXPECT_THAT(truth_of(ops::FullyConnected{}, {x, weights}, {}),
              Pointwise(DoubleNear(1e-5), Reals{16 * (1 + 2) * (0.5 + 4) * 0.25}));
}

TEST_F(Truth, QuantizingIsNotRounded) {
  const int x = b_.constant<float>({2, 2}, {0.3f, 0.3f, -1000, 1});
  EXPECT_THAT(truth_of(ops::Quantize{}, {x}, {ElementType::int8, {{0.5f, 0.25f}, {1, 0}, 1}}),
              Pointwise(DoubleNear(1e-5), Reals{1.6, 1.2, -128, 4}));
  const int bytes = b_.constant<int8_t>({2}, {7, 127}, steps_of(3, 2));
  EXPECT_THAT(truth_of(ops::Quantize{}, {bytes}, {ElementType::uint8, steps_of(2, 100)}),
              Pointwise(DoubleNear(1e-5), Reals{107.5, 255}));
}

TEST_F(Truth, AnOperatorOnStoredValuesHasOneOnlyIfItsScalesAgree) {
  const int x = b_.constant<int8_t>({1, 1, 2, 1}, {4, 7}, steps_of(0.5f, 1));
  const ops::AveragePool2D pool{.padding = ops::Padding::valid, .filter_w = 2};
  EXPECT_THAT(truth_of(pool, {x}, {ElementType::int8, steps_of(0.5f, 1)}), Pointwise(DoubleNear(1e-5), Reals{5.5}));
  EXPECT_THAT(truth_of(pool, {x}, {ElementType::int8, steps_of(0.125f, 1)}), IsEmpty());
  EXPECT_THAT(truth_of(ops::Cast{}, {x}, {}), IsEmpty());
  EXPECT_THAT(truth_of(ops::Bitcast{}, {x}, {ElementType::uint8, steps_of(0.5f, 1)}), IsEmpty());
  EXPECT_THAT(truth_of(ops::Cast{}, {b_.constant<float>({1}, {8})}, {ElementType::int8, steps_of(0.5f)}), IsEmpty());
}

TEST_F(Truth, ThereIsNoneForAnIndexOrWithoutAnOperand) {
  const int x = b_.constant<int8_t>({2}, {4, 7}, steps_of(0.5f));
  EXPECT_THAT(truth_of(ops::ArgMax{}, {x, b_.integers({0})}, {ElementType::int32}), IsEmpty());
  EXPECT_THAT(truth_of(ops::Add{}, {x, b_.input(ElementType::int8, {2}, steps_of(0.5f))}, b_.like(x)), IsEmpty());
}

// In 32 bits, each of the ones would be lost beside the first term.
TEST_F(Truth, FloatSumsLoseNoTerms) {
  std::vector<float> terms(1001, 1);
  terms[0] = 0x1p24f;
  const double sum = 0x1p24 + 1000;
  const int x = b_.constant({1001}, terms);
  std::vector<int32_t> segments(1001, 0);
  segments.back() = 1;
  EXPECT_EQ(truth_of(ops::SegmentSum{}, {x, b_.integers(segments)}, {}), (Reals{sum - 1, 1}));
  segments.assign(1001, 1);
  segments.back() = -1;
  const int ids = b_.integers(segments);
  EXPECT_EQ(truth_of(ops::UnsortedSegmentSum{}, {x, ids, b_.integers({3})}, {}), (Reals{0, sum - 1, 0}));
  const int big = b_.constant<float>({1}, {0x1p24f}), one = b_.constant<float>({1}, {1});
  EXPECT_EQ(truth_of(ops::AddN{}, {big, one, one, one}, {}), Reals{0x1p24 + 3});

  // For these, the oracle's own result is the true one.
  EXPECT_THAT(truth_of(ops::Sum{}, {x, b_.integers({0})}, {}), IsEmpty());
  EXPECT_EQ(oracle_result<float>()[0], sum);
  EXPECT_THAT(truth_of(ops::Mean{}, {x, b_.integers({0})}, {}), IsEmpty());
  EXPECT_EQ(oracle_result<float>()[0], static_cast<float>(sum / 1001));
  EXPECT_THAT(truth_of(ops::FullyConnected{}, {x, b_.constant({1, 1001}, std::vector<float>(1001, 1))}, {}), IsEmpty());
  EXPECT_EQ(oracle_result<float>()[0], sum);
  const int image = b_.constant({1, 1, 1001, 1}, terms);
  EXPECT_THAT(truth_of(ops::AveragePool2D{.padding = ops::Padding::valid, .filter_w = 1001}, {image}, {}), IsEmpty());
  EXPECT_EQ(oracle_result<float>()[0], static_cast<float>(sum / 1001));
}

}  // namespace
}  // namespace deputy::accuracy
