#include "deputy/ops/convolution.h"

#include "cases.h"
#include "deputy/ops/volume.h"

namespace deputy::test {
namespace {

// Attributes, a filter's height and width, and an image that the window fits into.
template <class Op>
struct Geometry {
  Geometry(Case& c, int channels)
      : op{.padding = c.one_of({ops::Padding::same, ops::Padding::valid}),
           .stride_h = c.one_of({1, 1, 2, 3}),
           .stride_w = c.one_of({1, 1, 2, 2, 4}),
           .dilation_h = c.one_of({1, 1, 2}),
           .dilation_w = c.one_of({1, 1, 1, 3}),
           .activation = c.activation()},
        height(c.one_of({1, 1, 2, 3, 5})),
        width(c.one_of({1, 3, 3, 4, 5})) {
    const auto extent = [&](int taps, int dilation, int most) {
      return c.between(1, most) + (op.padding == ops::Padding::valid ? (taps - 1) * dilation : 0);
    };
    image =
        c.data({c.one_of({1, 1, 2, 3}), extent(height, op.dilation_h, 9), extent(width, op.dilation_w, 40), channels});
  }

  Op op;
  int height;
  int width;
  int image;
};

TEST(Convolution, Dense) {
  sweep(kAllKinds, 40, [](Case& c) {
    const int channels = c.awkward_size();
    const Geometry<ops::Conv2D> g(c, channels);
    const auto [weights, bias] = c.weighted(g.image, {c.awkward_size(), g.height, g.width, channels}, 0);
    c.expect_like_reference(c.add(g.op, {g.image, weights, bias}, c.result()));
  });
}

TEST(Convolution, Grouped) {
  sweep(kAllKinds, 20, [](Case& c) {
    const int groups = c.between(2, 4);
    const int channels = c.between(1, 9);
    const Geometry<ops::Conv2D> g(c, groups * channels);
    const auto [weights, bias] = c.weighted(g.image, {groups * c.awkward_size(), g.height, g.width, channels}, 0);
    c.expect_like_reference(c.add(g.op, {g.image, weights, bias}, c.result()));
  });
}

TEST(Convolution, AGroupForEachChannelIsDepthwise) {
  sweep(kAllKinds, 20, [](Case& c) {
    const int channels = 1 + c.awkward_size();
    const Geometry<ops::Conv2D> g(c, channels);
    const auto [weights, bias] = c.weighted(g.image, {channels, g.height, g.width, 1}, 0);
    const int result = c.add(g.op, {g.image, weights, bias}, c.result());
    if (c.tensor(weights).type == ElementType::float32) c.expect_kernels(result, {"depthwise"});
    c.expect_like_reference(result);
  });
}

TEST(Convolution, OfLongSequences) {
  sweep(kAllKinds, 12, [](Case& c) {
    const int channels = c.one_of({1, 3, 40}), length = c.between(300, 900), taps = c.one_of({2, 3, 9});
    const int stride = c.one_of({1, 1, 2, 12}), dilation = c.one_of({1, 1, 5});
    const bool is_row = c.between(0, 2) > 0;
    const int x = c.data({c.between(1, 2), is_row ? 1 : length, is_row ? length : 1, channels});
    const auto [weights, bias] = c.weighted(x, {c.awkward_size(), is_row ? 1 : taps, is_row ? taps : 1, channels}, 0);
    const ops::Conv2D op{c.one_of({ops::Padding::same, ops::Padding::valid}), stride, stride, dilation, dilation};
    c.expect_like_reference(c.add(op, {x, weights, bias}, c.result()));
  });
}

TEST(Convolution, OfVolumes) {
  sweep(std::array{Kind::float32}, 60, [](Case& c) {
    const ops::Conv3D op{.padding = c.one_of({ops::Padding::same, ops::Padding::valid}),
                         .stride_d = c.between(1, 3),
                         .stride_h = c.between(1, 2),
                         .dilation_d = c.between(1, 2),
                         .dilation_w = c.between(1, 2),
                         .activation = c.activation()};
    const Shape filter{c.between(1, 3), c.between(1, 3), c.between(1, 3), c.between(1, 9), c.awkward_size()};
    const int volume = c.data({c.between(1, 2), c.between(5, 8), c.between(3, 6), c.between(5, 9), filter[3]});
    const auto [weights, bias] = c.weighted(volume, filter, 4);
    c.expect_like_reference(c.add(op, {volume, weights, bias}));
  });
}

// Large enough for several bands, for threads that split the weights, and for whatever else only large layers get.
TEST(Convolution, Large) {
  sweep(kActivationKinds, 10, [](Case& c) {
    const bool is_deep = c.between(0, 1) == 0;
    const int channels = is_deep ? c.between(120, 140) : c.between(16, 40);
    const int taps = c.one_of({1, 3, 3});
    const int image =
        c.data({c.one_of({1, 1, 2}), c.between(5, is_deep ? 15 : 60), c.between(5, is_deep ? 15 : 60), channels});
    const auto [weights, bias] = c.weighted(image, {channels + c.between(0, 20), taps, taps, channels}, 0);
    const ops::Conv2D op{.padding = c.one_of({ops::Padding::same, ops::Padding::valid}), .activation = c.activation()};
    c.expect_like_reference(c.add(op, {image, weights, bias}, c.result()));
  });
}

constexpr std::array kDepthwiseKinds{Kind::float32, Kind::int8,        Kind::uint8, Kind::hybrid_per_channel,
                                     Kind::int16,   Kind::int8_by_int4};

TEST(Convolution, Depthwise) {
  sweep(kDepthwiseKinds, 100, [](Case& c) {
    const int channels = c.awkward_size();
    const Geometry<ops::DepthwiseConv2D> g(c, channels);
    const auto [weights, bias] = c.weighted(g.image, {1, g.height, g.width, channels * c.one_of({1, 1, 1, 1, 3})}, 3);
    c.expect_like_reference(c.add(g.op, {g.image, weights, bias}, c.result()));
  });
}

// The windows that have kernels of their own, over rows that take several runs, rows in pairs and alone, and dilations
// wider than the row.
TEST(Convolution, SlidingDepthwise) {
  sweep(kDepthwiseKinds, 40, [](Case& c) {
    const int taps = c.one_of({3, 5}), stride = c.between(1, 2), dilation = stride == 1 ? c.one_of({1, 2, 5}) : 1;
    const ops::DepthwiseConv2D op{.padding = ops::Padding::same,
                                  .stride_h = c.one_of({1, stride, stride}),
                                  .stride_w = stride,
                                  .dilation_h = dilation,
                                  .dilation_w = dilation};
    const int channels = c.awkward_size();
    const int image = c.data({1, c.between(1, 13), c.one_of({3, 4, 31, 32, 33, 65, 170}), channels});
    const auto [weights, bias] = c.weighted(image, {1, c.one_of({1, taps, taps}), taps, channels}, 3);
    c.expect_like_reference(c.add(op, {image, weights, bias}, c.result()));
  });
}

// Threads take these in pieces that share a staged band, which the next run must not find again.
TEST(Convolution, FewPixelsAndManyChannels) {
  sweep(kPlainKinds, 4, [](Case& c) {
    const int side = c.one_of({1, 3}), image = c.data({c.between(1, 2), 5, 7, 64});
    const auto [weights, bias] = c.weighted(image, {c.one_of({256, 300}), side, side, 64}, 0);
    const ops::Conv2D op{.padding = ops::Padding::same, .dilation_h = 2};
    c.expect_like_reference(c.add(op, {image, weights, bias}, c.result()));
  });
}

// As models of sound have it: from one output, when they stream, to enough for threads to share.
TEST(Convolution, DepthwiseOverOneColumn) {
  sweep(kDepthwiseKinds, 30, [](Case& c) {
    const ops::DepthwiseConv2D op{.padding = c.one_of({ops::Padding::same, ops::Padding::valid}),
                                  .stride_h = c.one_of({1, 1, 2}),
                                  .dilation_h = c.one_of({1, 1, 3})};
    const int taps = c.one_of({1, 3, 5, 21});
    const int channels = c.awkward_size();
    const int length = (taps - 1) * op.dilation_h + c.one_of({1, 2, 3, 4, 5, 9, 700});
    const int image = c.data({c.one_of({1, 1, 2}), length, 1, channels});
    const auto [weights, bias] = c.weighted(image, {1, taps, 1, channels}, 3);
    c.expect_like_reference(c.add(op, {image, weights, bias}, c.result()));
  });
}

TEST(Convolution, Transposed) {
  sweep(kActivationKinds, 60, [](Case& c) {
    const ops::TransposeConv op{c.one_of({ops::Padding::same, ops::Padding::valid}), c.between(1, 3), c.between(1, 3),
                                c.activation()};
    const Shape filter{c.awkward_size(), c.between(1, 5), c.between(1, 5), c.awkward_size()};
    const Shape out{c.between(1, 2), filter[1] + c.between(0, 9), filter[2] + c.between(0, 9), filter[0]};
    const int height = must(ops::slide(out[1], filter[1], op.stride_h, 1, op.padding)).output;
    const int width = must(ops::slide(out[2], filter[2], op.stride_w, 1, op.padding)).output;
    const int image = c.data({out[0], height, width, filter[3]});
    const auto [weights, bias] = c.weighted(image, filter, 0);
    c.expect_like_reference(c.add(op, {c.integers({out.begin(), out.end()}), weights, image, bias}, c.result()));
  });
}

TEST(Convolution, FromInt8ToInt16) {
  sweep(std::array{Kind::int8, Kind::int8_by_int4}, 10, [](Case& c) {
    const ops::OutputType out = Case(Kind::int16, 0).result();
    const int channels = c.awkward_size();
    const Geometry<ops::Conv2D> g(c, channels);
    const auto [taps, offsets] = c.weighted(g.image, {1, 3, 3, channels}, 3);
    c.output(c.add(ops::DepthwiseConv2D{}, {g.image, taps, offsets}, out));
    const auto [weights, bias] = c.weighted(g.image, {c.awkward_size(), g.height, g.width, channels}, 0);
    c.expect_like_reference(c.add(g.op, {g.image, weights, bias}, out));
  });
}

// Sums beyond 32 bits, in each way of rescaling them. The large bias is too much for the depthwise kernel.
TEST(Convolution, ExtremeInt16) {
  for (const int64_t bias : {int64_t{0}, int64_t{-1'000'000'000}, int64_t{9'000'000'001}}) {
    for (const bool is_wide : {false, true}) {
      Case c(Kind::int16, 0);
      const Quantization unit = Quantization::per_tensor(1, 0);
      const ops::OutputType out{ElementType::int16, Quantization::per_tensor(500'001, 0)};
      const int image = c.given({1, 16, 16, 9}, std::vector<int16_t>(2304, INT16_MIN), unit);
      const int biases = is_wide ? c.constant({9}, std::vector<int64_t>(9, bias), unit)
                                 : c.constant({9}, std::vector<int32_t>(9, static_cast<int32_t>(bias / 5)), unit);
      const auto weights = [&](int filters) {
        return c.constant({filters, 16, 16, 9}, std::vector<int8_t>(size_t{2304} * filters, INT8_MIN), unit);
      };
      c.output(c.add(ops::DepthwiseConv2D{.padding = ops::Padding::valid}, {image, weights(1), biases}, out));
      c.expect_like_reference(c.add(ops::Conv2D{.padding = ops::Padding::valid}, {image, weights(9), biases}, out));
    }
  }
}

}  // namespace
}  // namespace deputy::test
