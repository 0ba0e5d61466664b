#include <cmath>

#include "cases.h"
#include "deputy/ops/binary.h"
#include "deputy/ops/convolution.h"
#include "deputy/ops/layout.h"
#include "deputy/ops/unary.h"

namespace deputy::test {
namespace {

using namespace ops;

int convolve(Case& c, int image, int channels, Padding padding = Padding::same) {
  const auto [weights, bias] = c.weighted(image, {channels, 3, 3, c.tensor(image).shape[3]}, 0);
  return c.add(Conv2D{.padding = padding, .activation = c.activation()}, {image, weights, bias}, c.result());
}

TEST(Winograd, AwkwardSizes) {
  sweep(kPlainKinds, 12, [](Case& c) {
    const int image = c.data({c.one_of({1, 2}), c.between(14, 19), c.between(14, 21), c.one_of({47, 48, 49, 67})});
    const int result = convolve(c, image, c.one_of({33, 40, 48, 63}), c.one_of({Padding::same, Padding::valid}));
    c.expect_kernels(result, {"winograd"});
    c.expect_like_reference(result);
  });
}

TEST(Winograd, FewPixelsAndLargeFilters) {
  sweep(kPlainKinds, 2, [](Case& c) {
    const int result = convolve(c, c.data({1, c.type() == ElementType::float32 ? 7 : 11, 8, 130}), 131);
    c.expect_kernels(result, {"winograd"});
    c.expect_like_reference(result);
  });
}

TEST(Winograd, TakesPaddingAndAnEpilogue) {
  sweep(kPlainKinds, 6, [](Case& c) {
    const int padded = c.add(Pad{}, {c.data({1, 9, 8, 48}), c.constant<int32_t>({4, 2}, {0, 0, 7, 1, 0, 9, 0, 0})});
    int x = convolve(c, padded, 35);
    x = c.add(Add{}, {x, c.data(c.tensor(x).shape)}, c.result());
    x = c.add(Prelu{}, {x, c.fixed({35})}, c.result());
    c.expect_kernels(x, {"winograd"});
    c.expect_fused(x, 1);
  });
}

std::vector<float> noise(Case& c, const Shape& shape, float range = 1) {
  std::vector<float> values(shape.elements());
  for (float& value : values) value = range * static_cast<float>(c.between(-1000, 1000)) / 1000;
  return values;
}

// The other layer packs those filters and wants to give them back, while outliers still need them.
TEST(Winograd, SharesFoldedFiltersWithAnotherLayer) {
  sweep(std::array{Kind::float32}, 2, [](Case& c) {
    const Shape shape{1, 16, 16, 48};
    std::vector<float> values = noise(c, shape);
    values[c.between(0, static_cast<int>(values.size()) - 1)] = NAN;
    const int image = c.given(shape, values);
    const auto [stored, bias] = c.weighted(image, {48, 3, 3, 48}, 0);
    const int filters = c.add(Neg{}, {stored});
    const int fine = c.add(Conv2D{}, {image, filters, bias});
    const int coarse = c.add(Conv2D{.stride_h = 2, .stride_w = 2}, {fine, filters, bias});
    c.expect_kernels(coarse, {"winograd", "convolution"});
    c.expect_like_reference(coarse);
  });
}

// The second shape has small tiles, whose columns the threads share.
TEST(Winograd, ComputesTilesWithAValueThatIsNotFiniteDirectly) {
  sweep(std::array{Kind::float32}, 8, [](Case& c) {
    const Shape shape = c.one_of<Shape>({{2, 14, 17, 49}, {1, 7, 8, 130}});
    std::vector<float> values = noise(c, shape);
    for (const float value : {NAN, INFINITY}) values[c.between(0, static_cast<int>(values.size()) - 1)] = value;
    int x = convolve(c, c.given(shape, values), shape[3] + 1);
    x = c.add(Add{}, {x, c.data(c.tensor(x).shape)});
    x = c.add(Prelu{}, {x, c.fixed({shape[3] + 1})});
    c.expect_kernels(x, {"winograd"});
    c.expect_like_reference(x);
  });
}

// A direct tile has the bits of the direct convolution, and Winograd's method rounds otherwise.
class DirectTiles : public testing::Test {
 protected:
  static constexpr int kSide = 16, kDepth = 32;

  float& at(int y, int x, int channel) { return image_[(y * kSide + x) * kDepth + channel]; }

  std::shared_ptr<const Model> model() const {
    Builder b;
    b.output(b.add(Conv2D{}, {b.input(ElementType::float32, {1, kSide, kSide, kDepth}),
                              b.constant({kDepth, 3, 3, kDepth}, filters_), b.constant({kDepth}, bias_)}));
    return share(b);
  }

  std::vector<float> result(const std::string& backends) const {
    return must(run(model(), {Array::of(image_)}, backends))[0].as<float>();
  }

  int count() const {
    const std::vector<float> fast = result("cpu:required=all"), direct = result("cpu:required=all:winograd=false");
    std::array<bool, kSide * kSide / 16> differs{};
    for (int i = 0; i < std::ssize(fast); ++i) {
      const int y = i / kDepth / kSide, x = i / kDepth % kSide;
      differs[y / 4 * (kSide / 4) + x / 4] |= fast[i] != direct[i];
    }
    return static_cast<int>(std::ranges::count(differs, false));
  }

  Case c_{Kind::float32, 0};
  std::vector<float> image_ = noise(c_, {kSide, kSide, kDepth});
  std::vector<float> filters_ = noise(c_, {kDepth, 3, 3, kDepth}, 0.1f);
  std::vector<float> bias_ = noise(c_, {kDepth}, 0.5f);
};

TEST_F(DirectTiles, AreNoneForSparseActivationsAtAnyScale) {
  std::ranges::fill(bias_, 0);
  for (float& value : image_) value = value > 0.8f ? value : 0;
  EXPECT_EQ(count(), 0);
  for (float& value : image_) value *= 1e9f;
  EXPECT_EQ(count(), 0);
}

TEST_F(DirectTiles, AreNoneAtTheEdgeOfZerosUnderABias) {
  std::fill_n(image_.begin(), 3 * kSide * kDepth, 0);
  for (float& bias : bias_) bias = std::copysign(0.25f, bias);
  EXPECT_EQ(count(), 0);
  bias_[7] = 0;  // its zeros must then stay exact
  EXPECT_EQ(count(), 4);
}

TEST_F(DirectTiles, AreThoseWhosePatchHasTheOutlier) {
  at(5, 6, 9) = 1e3f;
  EXPECT_EQ(count(), 1);
  at(12, 12, 0) = -1e6f;
  EXPECT_EQ(count(), 5);
}

TEST_F(DirectTiles, AreFoundBesideALargeChannelWithSmallWeights) {
  for (size_t i = 0; i < image_.size(); i += kDepth) image_[i] *= 1e6f;
  for (size_t i = 0; i < filters_.size(); i += kDepth) filters_[i] *= 1e-6f;
  EXPECT_EQ(count(), 0);
  at(5, 6, 9) = 1e6f;
  EXPECT_EQ(count(), 1);
}

TEST_F(DirectTiles, AreFoundWhereOnlyOneBiasIsSmall) {
  std::fill(bias_.begin() + 1, bias_.end(), -1e9f);
  EXPECT_EQ(count(), 0);
  at(5, 6, 9) = 1e6f;
  EXPECT_EQ(count(), 1);
}

TEST_F(DirectTiles, AreFoundWhereTheSquaresOfWeightsUnderflow) {
  for (float& weight : filters_) weight *= 1e-25f;
  for (float& bias : bias_) bias *= 1e-25f;
  EXPECT_EQ(count(), 0);
  at(5, 6, 9) = 1e6f;
  EXPECT_EQ(count(), 1);
  filters_[100] = 1e-19f;
  EXPECT_EQ(count(), 16);
}

TEST_F(DirectTiles, AreFoundWhereTheSquaresOfInputsUnderflow) {
  std::ranges::fill(bias_, 0);
  for (float& value : image_) value *= 1e-30f;
  for (const float outlier : {0.f, 1e-26f, 1e-21f, 1e-15f, 1e-10f}) {
    at(5, 6, 9) = outlier;
    EXPECT_EQ(count(), outlier > 0 ? 1 : 0) << outlier;
  }
}

TEST_F(DirectTiles, AreFoundBesideHugeChannelsThatAFilterIgnores) {
  for (const int channel : {3, 20}) {
    for (size_t i = channel; i < image_.size(); i += kDepth) image_[i] = 1e6f;
    for (int tap = 0; tap < 9; ++tap) filters_[tap * kDepth + channel] = 0;
  }
  EXPECT_EQ(count(), 0);
  at(5, 6, 9) = 1e5f;
  EXPECT_EQ(count(), 1);
}

TEST_F(DirectTiles, AreAllWithAnOutlierAmongTheWeights) {
  filters_[100] = 1e6f;
  EXPECT_EQ(count(), 16);
}

TEST_F(DirectTiles, AreAllWhereOneChannelOfAFilterHasHugeWeights) {
  for (size_t tap = 0; tap < 9; ++tap) filters_[tap * kDepth + 4] = 1e6f;
  EXPECT_EQ(count(), 16);
}

TEST_F(DirectTiles, AreNoneForAFilterThatIsLargeOrNearlyDead) {
  for (int i = 0; i < 9 * kDepth; ++i) {
    filters_[i] *= 1e4f;
    filters_[9 * kDepth + i] *= i == 0 ? 1e-3f : 1e-9f;
  }
  EXPECT_EQ(count(), 0);
}

// The reference has no term where a tap meets padding.
TEST_F(DirectTiles, LeaveAWeightThatIsNotFiniteToTheReference) {
  filters_[0] = INFINITY;
  const std::vector<float> wanted = result("reference");
  ASSERT_TRUE(std::isfinite(wanted[0]));
  for (const char* backends : {"cpu", "cpu:winograd=false"}) EXPECT_EQ(result(backends), wanted);
}

// Its sums are four times as large on the way, and it must not be chosen where they would overflow.
TEST(Winograd, TheLargestIntegerSums) {
  for (const int depth : {917, 918}) {
    Case c(Kind::uint8, 0);
    const auto full = [](const Shape& shape) { return std::vector<uint8_t>(shape.elements(), 255); };
    const Shape image{1, 10, 10, depth}, filter{32, 3, 3, depth};
    const Quantization unit = Quantization::per_tensor(1, 0);
    const int result = c.add(Conv2D{}, {c.given(image, full(image), unit), c.constant(filter, full(filter), unit)},
                             OutputType{ElementType::uint8, Quantization::per_tensor(3e6f, 0)});
    c.expect_kernels(result, {depth == 917 ? "winograd" : "convolution"});
    c.expect_like_reference(result);
  }
}

}  // namespace
}  // namespace deputy::test
