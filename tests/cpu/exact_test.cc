#include "cases.h"
#include "deputy/ops/binary.h"
#include "deputy/ops/conversion.h"
#include "deputy/ops/convolution.h"
#include "deputy/ops/matmul.h"
#include "deputy/ops/pooling.h"
#include "deputy/ops/unary.h"

namespace deputy::test {
namespace {

using namespace ops;
constexpr std::array kBytes{Kind::int8, Kind::uint8};

TEST(Exact, Layers) {
  sweep(kBytes, 8, [](Case& c) {
    const int channels = c.one_of({33, 48}), taps = c.one_of({1, 3, 3});
    const int x = c.data({1, 13, 12, channels});
    const auto dense = c.weighted(x, {35, taps, taps, channels}, 0);
    c.output(c.add(Conv2D{.activation = c.activation()}, {x, dense.weights, dense.bias}, c.result()));
    const auto depthwise = c.weighted(x, {1, taps, taps, channels}, 3);
    c.output(c.add(DepthwiseConv2D{.activation = c.activation()}, {x, depthwise.weights, depthwise.bias}, c.result()));
    const auto [weights, bias] = c.weighted(x, {c.awkward_size(), channels}, 0);
    c.expect_exactly_like_reference(c.add(FullyConnected{}, {x, weights, bias}, c.result()));
  });
}

TEST(Exact, WhatLiesBetweenLayers) {
  sweep(kBytes, 20, [](Case& c) {
    const int x = c.data({1, 9, 11, 37}), y = c.data({11, 37});
    c.output(c.add(Add{{c.activation()}}, {x, y}, c.result(2)));
    c.output(c.add(Sub{}, {x, y}, c.result(2)));
    c.output(c.add(Mul{}, {x, y}, c.result()));
    c.output(c.add(Quantize{}, {x}, c.result()));
    c.output(
        c.add(Logistic{}, {x},
              OutputType{c.type(), Quantization::per_tensor(1.f / 256, c.type() == ElementType::int8 ? -128 : 0)}));
    c.expect_exactly_like_reference(c.add(AveragePool2D{.filter_h = c.between(1, 9), .filter_w = 2}, {x}));
  });
}

TEST(Exact, DeclinesTheRest) {
  Case c(Kind::int8, 0);
  c.output(c.add(HardSwish{}, {c.data({8})}, c.result()));
  EXPECT_ERROR(run(share(c), {Array::of(std::vector<int8_t>(8))}, "cpu:exact=true:required=true"), "exact=true");
}

}  // namespace
}  // namespace deputy::test
