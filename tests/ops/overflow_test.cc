// Results that fit their type, though a step on the way to them does not. tests/peer has the whole list, with LiteRT.
#include "deputy/ops/matmul.h"
#include "deputy/ops/reduction.h"
#include "deputy/ops/resize.h"
#include "deputy/ops/unary.h"
#include "one_node.h"

namespace deputy::test {
namespace {

using testing::ElementsAre;
using testing::FloatEq;

class Overflow : public testing::TestWithParam<const char*> {
 protected:
  template <class T>
  static std::vector<T> outcome(const OneNode& node, const std::vector<T>& input) {
    return must(run(node.model(), {Array::of(input)}, GetParam()))[0].template as<T>();
  }

  static Operand shorts(const Shape& shape, float scale) {
    return {ElementType::int16, shape, Quantization::per_tensor(scale, 0)};
  }
};

TEST_P(Overflow, LongMeanOfInt16) {
  const OneNode mean(ops::Mean{}, {shorts({2, 512, 512}, 0.01f), integers({1, 2})});
  std::vector<int16_t> input(size_t{2} * 512 * 512, 30000);
  std::fill_n(input.begin(), 512 * 512, -32768);
  EXPECT_THAT(outcome(mean, input), ElementsAre(-32768, 30000));
}

TEST_P(Overflow, MeanOfLargeFloats) {
  for (const int axis : {0, 1}) {
    EXPECT_THAT(outcome<float>({ops::Mean{}, {f32({2, 2}), integers({axis})}}, {3e38f, 2e38f, 2e38f, 1}),
                ElementsAre(FloatEq(2.5e38f), FloatEq(1e38f)));
  }
}

TEST_P(Overflow, HardSwish) {
  EXPECT_THAT(outcome<float>({ops::HardSwish{}, {f32({3})}}, {3e38f, -3e38f, 1.5f}), ElementsAre(3e38f, 0, 1.125f));
}

TEST_P(Overflow, Int16RsqrtOfANegativeNumberIsZero) {
  EXPECT_THAT(outcome<int16_t>({ops::Rsqrt{}, {shorts({3}, 0x1p-10f)}}, {-32768, -1, 4096}), ElementsAre(0, 0, 512));
}

// 70,000 * 255 * -128 is -2.28e9.
TEST_P(Overflow, DeepProductOfBytes) {
  constexpr int kDepth = 70'000;
  Operand weights = i8({1, kDepth}, 1);
  weights.value = Array::of(std::vector<int8_t>(kDepth, -128));
  const OneNode product(ops::FullyConnected{}, {i8({1, kDepth}, 1, -128), weights}, {i8({}, 2e7f)});
  EXPECT_THAT(outcome(product, std::vector<int8_t>(kDepth, 127)), ElementsAre(-114));
}

// 33,026 * 255 * 255 is just past 2^31.
TEST_P(Overflow, DeepProductOfUnsignedBytesThatComeAtRunTime) {
  constexpr int kDepth = 33'026;
  const auto bytes = [](const Shape& shape, float scale, int zero_point) {
    return Operand{ElementType::uint8, shape, Quantization::per_tensor(scale, zero_point)};
  };
  for (const int zero_point : {0, 255}) {
    const OneNode product(ops::BatchMatMul{}, {bytes({1, kDepth}, 1, zero_point), bytes({kDepth, 1}, 1, zero_point)},
                          {bytes({}, 2e7f, 0)});
    const Array farthest = Array::of(std::vector<uint8_t>(kDepth, 255 - zero_point));
    EXPECT_THAT(must(run(product.model(), {farthest, farthest}, GetParam()))[0].as<uint8_t>(), ElementsAre(107));
  }
}

TEST_P(Overflow, ProductThatPassesTheRangeOfADouble) {
  const OneNode product(ops::ReduceProd{}, {f32({24}), integers({0})});
  for (const float first : {0x1p100f, 0x1p-100f}) {
    std::vector<float> factors(24, 1 / first);
    std::fill_n(factors.begin(), 12, first);
    EXPECT_THAT(outcome(product, factors), ElementsAre(1));
    factors[12] = 0;
    EXPECT_THAT(outcome(product, factors), ElementsAre(0));
  }
}

TEST_P(Overflow, BilinearResizeOfTheLargestFloat) {
  constexpr float kLargest = std::numeric_limits<float>::max();
  for (const int side : {7, 13}) {
    const OneNode resize(ops::ResizeBilinear{.half_pixel_centers = side == 7},
                         {f32({1, 4, 4, 1}), integers({side, side})});
    EXPECT_THAT(outcome(resize, std::vector(16, kLargest)), testing::Each(testing::FloatNear(kLargest, 1e32f)));
  }
}

INSTANTIATE_TEST_SUITE_P(On, Overflow, testing::Values("reference", "cpu"),
                         [](const auto& tested) { return tested.param; });

}  // namespace
}  // namespace deputy::test
