#include "cases.h"
#include "deputy/ops/binary.h"
#include "deputy/ops/conversion.h"
#include "deputy/ops/convolution.h"
#include "deputy/ops/matmul.h"
#include "deputy/ops/pooling.h"
#include "deputy/ops/reduction.h"
#include "deputy/ops/resize.h"
#include "deputy/ops/unary.h"

namespace deputy::test {
namespace {

using namespace ops;
constexpr std::array kBytes{Kind::int8, Kind::uint8};

TEST(Exact, Layers) {
  sweep(kBytes, 12, [](Case& c) {
    const int channels = c.one_of({33, 48}), taps = c.one_of({1, 3, 3});
    const int x = c.data({1, 13, 12, channels});
    const auto dense = c.weighted(x, {c.one_of({35, 80, 96}), taps, taps, channels}, 0);
    c.output(c.add(Conv2D{.activation = c.activation()}, {x, dense.weights, dense.bias}, c.result()));
    const auto depthwise = c.weighted(x, {1, taps, taps, channels}, 3);
    c.output(c.add(DepthwiseConv2D{.activation = c.activation()}, {x, depthwise.weights, depthwise.bias}, c.result()));
    const auto grouped = c.weighted(x, {channels, taps, taps, 1}, 0);
    c.output(c.add(Conv2D{.activation = c.activation()}, {x, grouped.weights, grouped.bias}, c.result()));
    const auto [weights, bias] = c.weighted(x, {c.awkward_size(), channels}, 0);
    c.expect_exactly_like_reference(c.add(FullyConnected{}, {x, weights, bias}, c.result()));
  });
}

TEST(Exact, WhatLiesBetweenLayers) {
  sweep(kBytes, 20, [](Case& c) {
    const int x = c.data({1, 9, 11, 37}), y = c.data({11, 37});
    c.output(c.add(Add{c.activation()}, {x, y}, c.result(2)));
    c.output(c.add(Sub{}, {x, y}, c.result(2)));
    c.output(c.add(Mul{}, {x, y}, c.result()));
    c.output(c.add(Quantize{}, {x}, c.result()));
    c.output(c.add(Quantize{}, {c.add(Dequantize{}, {x}, OutputType{ElementType::float32})}, c.result()));
    c.output(c.add(HardSwish{}, {x}, c.result()));
    const int axes = c.integers({1, 2});
    c.output(c.add(Mean{}, {x, axes}, c.result()));
    c.output(c.add(Sum{}, {x, axes}, c.result(50)));
    c.output(
        c.add(Logistic{}, {x},
              OutputType{c.type(), Quantization::per_tensor(1.f / 256, c.type() == ElementType::int8 ? -128 : 0)}));
    c.expect_exactly_like_reference(c.add(AveragePool2D{.filter_h = c.between(1, 9), .filter_w = 2}, {x}));
  });
}

// Each channel's mean is a tie, or as close to one as the window allows.
TEST(Exact, AveragesOfLargeWindows) {
  for (const auto& [height, width] : {std::pair{32, 32}, {33, 32}, {81, 79}, {181, 181}, {128, 256}}) {
    const int area = height * width, channels = 12;
    std::vector<uint8_t> pixels(size_t{1} * area * channels);
    for (int channel = 0; channel < channels; ++channel) {
      const int low = std::array{0, 127, 128, 254}[channel / 3], raised = area / 2 + channel % 3 - 1;
      for (int pixel = 0; pixel < area; ++pixel) pixels[pixel * channels + channel] = low + (pixel < raised ? 1 : 0);
    }
    for (const Kind kind : kBytes) {
      Case c(kind, 0);
      const AveragePool2D op{.padding = Padding::valid, .filter_h = height, .filter_w = width};
      const int x =
          c.given(c.type(), {1, height, width, channels}, Array::of(pixels).bytes, Quantization::per_tensor(1, 0));
      c.expect_exactly_like_reference(c.add(op, {x}));
    }
  }
}

// Converters give a channel that training has left idle a tiny scale, and so a bias that needs 31 bits.
TEST(Exact, IdleChannels) {
  Case c(Kind::int8, 0);
  const int x = c.data({1, 6, 6, 4});
  const float unit = 0x1p-31f;
  const Quantization scales = Quantization::per_tensor(unit / c.tensor(x).quantization.scale(), 0);
  const int bias = c.constant({4}, std::vector{1 << 30, -(1 << 30), 2'000'000'000, -2'000'000'000},
                              Quantization::per_tensor(unit, 0));
  const auto weights = [&](const Shape& shape) { return c.random_constant(ElementType::int8, shape, 1, scales); };
  c.output(c.add(DepthwiseConv2D{}, {x, weights({1, 3, 3, 4}), bias}, c.result()));
  c.expect_exactly_like_reference(c.add(Conv2D{}, {x, weights({4, 3, 3, 4}), bias}, c.result()));
}

TEST(Exact, BilinearInt8) {
  sweep(std::array{Kind::int8}, 30, [](Case& c) {
    const int mode = c.between(0, 2), height = c.between(1, 9), width = c.between(1, 9);
    const int size = c.integers({2 * height, c.one_of({2 * width, 37})});
    c.expect_exactly_like_reference(
        c.add(ResizeBilinear{mode == 1, mode == 2}, {c.data({1, height, width, 19}), size}));
  });
}

TEST(Exact, Softmax) {
  sweep(kBytes, 100, [](Case& c) {
    const int x = c.data({c.one_of({1, 40}), c.one_of({1, 2, 3, 10, 91, 5000})});
    const OutputType out{c.type(), Quantization::per_tensor(1.f / 256, c.type() == ElementType::int8 ? -128 : 0)};
    c.expect_exactly_like_reference(c.add(Softmax{c.one_of({1e-4f, 0.03f, 0.5f, 1.f, 8.f, 300.f, 1e6f})}, {x}, out));
  });
}

TEST(Exact, DeclinesTheRest) {
  Case c(Kind::int8, 0);
  c.output(c.add(Elu{}, {c.data({8})}, c.result()));
  EXPECT_ERROR(run(share(c), {Array::of(std::vector<int8_t>(8))}, "cpu:exact=true:required=true"), "exact=true");
}

}  // namespace
}  // namespace deputy::test
