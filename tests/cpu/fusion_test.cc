// Each pattern, and the near misses that must stay apart.
#include "cases.h"
#include "deputy/ops/binary.h"
#include "deputy/ops/convolution.h"
#include "deputy/ops/layout.h"
#include "deputy/ops/matmul.h"
#include "deputy/ops/reduction.h"
#include "deputy/ops/reshape.h"
#include "deputy/ops/resize.h"
#include "deputy/ops/unary.h"

namespace deputy::test {
namespace {

using namespace ops;
constexpr int kChannels = 21;
const Shape kImage{2, 9, 13, kChannels};

// Dense or depthwise, by the seed. It keeps the shape.
int convolve(Case& c, int image, Activation activation = Activation::none) {
  if (c.between(0, 1) == 0) {
    const auto [weights, bias] = c.weighted(image, {1, 3, 3, kChannels}, 3);
    return c.add(DepthwiseConv2D{.activation = activation}, {image, weights, bias}, c.result());
  }
  const int taps = c.one_of({1, 3});
  const auto [weights, bias] = c.weighted(image, {kChannels, taps, taps, kChannels}, 0);
  return c.add(Conv2D{.activation = activation}, {image, weights, bias}, c.result());
}

int pad(Case& c, int image, const std::vector<int32_t>& margins) {
  return c.add(Pad{}, {image, c.constant({4, 2}, margins)});
}

TEST(Fusion, PaddingGoesIntoTheWindow) {
  sweep(kActivationKinds, 12, [](Case& c) {
    c.expect_fused(convolve(c, pad(c, c.data(kImage), {0, 0, 4, 0, 1, 9, 0, 0})), 1);
  });
}

// With the padding fused, the image has one column, and so the kernel sees it as a row.
TEST(Fusion, AWindowThatMeetsOnlyPadding) {
  sweep(kPlainKinds, 1, [](Case& c) {
    const int image = pad(c, c.data({1, 9, 1, kChannels}), {0, 0, 0, 0, 1, 0, 0, 0});
    const auto [weights, bias] = c.weighted(image, {1, 3, 1, kChannels}, 3);
    c.expect_fused(c.add(DepthwiseConv2D{.stride_w = 2}, {image, weights, bias}, c.result()), 1);
  });
}

TEST(Fusion, SoftmaxTakesAPlainProductWithOneNumber) {
  sweep(std::array{Kind::float32}, 24, [](Case& c) {
    const int columns = c.one_of({5, 33, 1500}), scores = c.data({c.between(2, 19), columns});
    const bool is_number = c.between(0, 2) > 0, is_first = c.between(0, 1) == 0;
    const Activation activation = c.one_of({Activation::none, Activation::none, Activation::relu});
    const int factor = c.data({is_number ? 1 : columns});
    const int scaled = c.add(Mul{activation}, {is_first ? factor : scores, is_first ? scores : factor});
    const int result = c.add(Softmax{8}, {scaled});
    Case(c).expect_like_reference(result);
    c.expect_fused(result, is_number && activation == Activation::none ? 1 : 2);
  });
}

TEST(Fusion, APixelThatIsSpreadAndJoinedIsMultipliedOnce) {
  sweep(std::array{Kind::float32}, 24, [](Case& c) {
    const int images = c.between(1, 3), depth = c.awkward_size();
    std::vector<int32_t> parts;
    for (int i = 0; i < images; ++i) parts.push_back(c.data({1, 5, 6, depth}));
    const int spread = c.add(ResizeBilinear{}, {c.data({1, 1, 1, 11}), c.integers({5, 6})});
    parts.insert(parts.begin() + c.between(0, images), spread);
    const int joined = c.add(Concatenation{.axis = 3}, parts);
    const auto [weights, bias] = c.weighted(joined, {c.awkward_size(), 1, 1, images * depth + 11}, 0);
    const int mixed = c.add(Conv2D{.activation = c.activation()}, {joined, weights, bias});
    c.expect_kernels(mixed, std::vector<std::string>(images + 1, "gemm"));
    if (c.between(0, 1) == 1) c.output(joined);
    c.expect_like_reference(mixed);
  });
}

TEST(Fusion, LayersQuantizeTheirCommonInputOnce) {
  sweep(std::array{Kind::hybrid}, 4, [](Case& c) {
    const int x = c.data({13, 40});
    const auto layer = [&](bool asymmetric) {
      const auto [weights, bias] = c.weighted(x, {70, 40}, 0);
      return c.add(FullyConnected{.asymmetric_quantize_inputs = asymmetric}, {x, weights, bias});
    };
    c.output(layer(true));
    c.output(layer(false));
    const int last = layer(true);
    Case(c).expect_like_reference(last);
    c.expect_fused(last, 2 + 3);
  });
}

TEST(Fusion, AWideDepthwiseLayerTakesItsNeighbours) {
  sweep(kActivationKinds, 8, [](Case& c) {
    const auto pointwise = [&](int image, int channels) {
      const auto [weights, bias] = c.weighted(image, {channels, 1, 1, c.tensor(image).shape[3]}, 0);
      return c.add(Conv2D{.activation = c.activation()}, {image, weights, bias}, c.result());
    };
    const int stride = c.between(1, 2), taps = c.one_of({3, 5}), wide = c.one_of({43, 48});
    const int width = c.one_of({17, 53}), dilation = stride == 1 ? c.between(1, 2) : 1;
    const int neighbours = c.between(1, 3);  // a bit for each
    const bool expands = (neighbours & 1) != 0, projects = (neighbours & 2) != 0;
    const int bytes = bit_width(c.type()) / 8;
    int x = c.data({c.between(1, 2), 7000 * stride * stride / width / bytes, width, expands ? 5 : wide});
    if (expands) x = pointwise(x, wide);
    if (c.between(0, 1) == 0) x = pad(c, x, {0, 0, 6, 1, 0, 2, 0, 0});
    const auto [weights, bias] = c.weighted(x, {1, taps, taps, wide}, 3);
    x = c.add(DepthwiseConv2D{.stride_h = stride, .stride_w = stride, .dilation_h = dilation}, {x, weights, bias},
              c.result());
    if (projects) x = pointwise(x, 7);
    c.expect_fused(c.add(Add{}, {x, c.data(c.tensor(x).shape)}, c.result()), 1);
  });
}

TEST(Fusion, PaddingOfChannelsOrImagesStays) {
  sweep(kPlainKinds, 4, [](Case& c) {
    c.output(convolve(c, pad(c, c.data({1, 5, 5, kChannels - 1}), {0, 0, 1, 1, 1, 1, 0, 1})));
    c.expect_fused(convolve(c, pad(c, c.data(kImage), {1, 0, 1, 1, 1, 1, 0, 0})), 4);
  });
}

TEST(Fusion, ResidualAndActivation) {
  sweep(kPlainKinds, 20, [](Case& c) {
    const int x = c.data(kImage);
    const int y = convolve(c, x, c.activation());
    const int sum = c.add(Add{c.activation()}, c.one_of<std::vector<int32_t>>({{x, y}, {y, x}}), c.result(2));
    c.expect_fused(c.add(ReluN1To1{}, {sum}, c.result()), 1);
  });
}

TEST(Fusion, AnOperandThatIsComputedLater) {
  sweep(kPlainKinds, 8, [](Case& c) {
    const int x = c.data(kImage);
    const int y = convolve(c, x);
    c.expect_fused(c.add(Sub{}, {c.add(Tanh{}, {x}, c.result()), y}, c.result(2)), 2);
  });
}

TEST(Fusion, ByChannelAndByScalar) {
  sweep(kPlainKinds, 12, [](Case& c) {
    const int y = c.add(Prelu{}, {convolve(c, c.data(kImage)), c.fixed({1, 1, kChannels})}, c.result());
    c.expect_fused(c.add(Sub{}, {c.fixed({}), y}, c.result(2)), 1);
  });
}

TEST(Fusion, SlopesKeepTheirPlaceAmongResidualsAndClamps) {
  sweep(std::array{Kind::float32}, 60, [](Case& c) {
    int y = convolve(c, c.data(kImage));
    for (int i = 0; i < 3; ++i) {
      const int pick = c.between(0, 2);
      y = pick == 0   ? c.add(Prelu{}, {y, c.fixed({kChannels})})
          : pick == 1 ? c.add(Add{}, {y, c.data(kImage)})
                      : c.add(ReluN1To1{}, {y});
    }
    c.expect_fused(y, 1);
  });
}

TEST(Fusion, OtherBroadcastsStay) {
  sweep(kPlainKinds, 12, [](Case& c) {
    const Shape other = c.one_of<Shape>({{2, 1, 1, kChannels}, {13, kChannels}, {13, 1}, {3, 2, 9, 13, kChannels}});
    c.expect_fused(c.add(Mul{}, {convolve(c, c.data(kImage)), c.data(other)}, c.result()), 2);
  });
}

TEST(Fusion, Swish) {
  sweep(kPlainKinds, 12, [](Case& c) {
    const int y = convolve(c, c.data(kImage));
    const int gate = c.add(Logistic{}, {y}, c.result());
    c.expect_fused(c.add(Mul{c.activation()}, c.one_of<std::vector<int32_t>>({{gate, y}, {y, gate}}), c.result()), 1);
  });
}

TEST(Fusion, AGateOfAnotherTensorIsNoSwish) {
  sweep(kPlainKinds, 2, [](Case& c) {
    const int gate = c.add(Logistic{}, {c.data(kImage)}, c.result());
    c.expect_fused(c.add(Mul{}, {gate, c.data(kImage)}, c.result()), 2);
  });
}

TEST(Fusion, AResultWithAnotherUseIsKept) {
  sweep(kPlainKinds, 6, [](Case& c) {
    const int also_an_output = convolve(c, c.data(kImage));
    c.output(c.add(Reshape{}, {also_an_output, c.integers({-1})}));
    c.output(c.add(Relu{}, {also_an_output}));
    const int read_twice = convolve(c, c.data(kImage));
    c.expect_fused(c.add(Add{}, {read_twice, read_twice}, c.result(2)), 4);
  });
}

}  // namespace
}  // namespace deputy::test
