// One operator, with one dimension or one count of bytes past the width of a field or the end of a table.
#include <algorithm>
#include <cmath>

#include "deputy/cases/catalog.h"
#include "deputy/ops/blocks.h"
#include "deputy/ops/expansion.h"
#include "deputy/ops/indexing.h"
#include "deputy/ops/layout.h"
#include "deputy/ops/normalization.h"
#include "deputy/ops/ranking.h"
#include "deputy/ops/reduction.h"
#include "deputy/ops/scatter.h"
#include "deputy/ops/slicing.h"

namespace deputy::cases {
namespace {

// Which of a subject's schemes get a size. The larger sizes take too long for all.
enum class Breadth { int8, and_float32, all };

struct Extent {
  int size;
  int few;  // for the other dimensions
  Breadth breadth;
};

// A field that holds a size fails at the power of two, and one that holds the size less one just after it. Some lie
// between the usual limits, for a backend that declines the next. Each of the others is at least a sixteenth past its
// power, so that a sum shows the loss of that part.
constexpr Extent kExtents[] = {
    {256, 8, Breadth::int8},         {283, 3, Breadth::all},   {600, 4, Breadth::all},
    {1024, 8, Breadth::int8},        {1103, 3, Breadth::all},  {2208, 4, Breadth::int8},
    {4405, 3, Breadth::and_float32}, {8800, 2, Breadth::int8}, {34848, 1, Breadth::int8},
    {65536, 1, Breadth::int8},       {69664, 2, Breadth::all}, {1114144, 1, Breadth::and_float32}};
constexpr int kPast8 = 283, kPast10 = 1103, kPast16 = 69664, kPast20 = 1114144;

Subject narrowed(const Subject& subject, Breadth breadth) {
  if (breadth == Breadth::all) return subject;
  const bool has_int8 = !subject.only({kInt8}).schemes().empty();
  return breadth == Breadth::int8 && has_int8 ? subject.only({kInt8}) : subject.only({kFloat32, kInt8});
}

using SizedRecipe = std::function<void(CaseBuilder&, int size, int few)>;

void vary_size(const Subject& subject, const std::string& variant, const SizedRecipe& recipe, int most = kPast20) {
  for (const Extent& extent : kExtents) {
    if (extent.size > most) break;
    narrowed(subject, extent.breadth)
        .add(
            format("{}/{}", variant, extent.size), [=](CaseBuilder& g) { recipe(g, extent.size, extent.few); },
            extent.size < kPast16 ? 2 : 1);
  }
}

// No dimension is large in these, so a backend's limits on dimensions do not turn them away.
void vary_bytes(const Subject& subject, const std::string& variant,
                const std::function<void(CaseBuilder&, int bytes)>& recipe, int most_bits) {
  for (const int bits : {16, 18, 20, 22, 24}) {
    if (bits > most_bits) break;
    narrowed(subject, bits <= 20   ? Breadth::all
                      : bits == 22 ? Breadth::and_float32
                                   : Breadth::int8)
        .add(
            format("{}/past_{}_bits", variant, bits), [=](CaseBuilder& g) { recipe(g, (1 << bits) / 8 * 9); },
            bits < 20 ? 2 : 1);
  }
}

int elements_in(int bytes, ElementType type) { return bytes * 8 / bit_width(type); }

int root_of(int number) { return static_cast<int>(std::ceil(std::sqrt(number))); }

Shape image_of(const CaseBuilder& g, int bytes, int channels) {
  const int side = root_of(elements_in(bytes, g.scheme().data) / channels);
  return {1, side | 1, side + 1, channels};
}

// An operator that takes any image.
using OnImage = std::function<void(CaseBuilder&, const Shape&)>;

struct Coverage {
  int most = kPast20;  // of a dimension
  int most_bits = 20;  // of a count of bytes
  int axes = 4;
};

void vary_image(const Subject& subject, const std::string& prefix, const OnImage& build,
                const Coverage& coverage = {}) {
  constexpr const char* kAxes[] = {"batch", "height", "width", "channels"};
  for (int axis = 0; axis < coverage.axes; ++axis) {
    vary_size(
        subject, prefix + kAxes[axis],
        [=](CaseBuilder& g, int size, int few) {
          const int side = few > 2 ? 3 : 1;
          Shape image{1, side, axis == 0 || axis == 3 ? std::min(few, 2) : side, few};
          if (axis == 3) image[1] = std::min(side, 2);
          image[axis] = size;
          build(g, image);
        },
        coverage.most);
  }
  vary_bytes(
      subject, prefix + "bytes", [=](CaseBuilder& g, int bytes) { build(g, image_of(g, bytes, 32)); },
      coverage.most_bits);
  // The products of two dimensions, as a row's stride and a count of pixels are.
  const auto add = [&](Breadth breadth, const char* variant, const Shape& image) {
    narrowed(subject, breadth)
        .add(
            prefix + variant, [=](CaseBuilder& g) { build(g, image); }, 1);
  };
  add(Breadth::all, "row/past_16_bits", {1, 3, kPast8, 256});
  add(Breadth::all, "pixels/past_16_bits", {1, 250, kPast8, 4});
  if (coverage.most_bits <= 20) return;
  add(Breadth::int8, "row/past_20_bits", {1, 3, kPast10, 1024});
  add(Breadth::int8, "pixels/past_20_bits", {1, 1010, kPast10, 1});
}

// A dynamic-range convolution rounds each image, or each pixel, as a whole. Its ends are the same for both.
int conv_input(CaseBuilder& g, const Shape& image) {
  return g.scheme().is_dynamic() ? g.input(image, {0, 1.5, Draw::ends}) : g.input(image);
}

void add_convolution_sizes(std::vector<Case>& all) {
  const Subject plain = large(all, "CONV_2D", kWeighted), feedable = plain.only(kActivations);
  const auto convolve = [](CaseBuilder& g, const Shape& image, const Layer& layer) {
    conv(g, conv_input(g, image), layer);
  };
  const Stencil point{.taps = {1}};
  const auto few_channels = [](const Shape& image) { return image.elements() > 3 * kPast16 ? 2 : 4; };
  vary_image(feedable, "3x3/", [=](CaseBuilder& g, const Shape& image) { convolve(g, image, {few_channels(image)}); },
             {kPast20, 22, 3});
  vary_image(feedable, "3x3_by_2/",
             [=](CaseBuilder& g, const Shape& image) {
               convolve(g, image, {4, {{3}, {2}}});
             },
             {kPast16, 20, 3});
  vary_image(feedable, "pointwise/",
             [=](CaseBuilder& g, const Shape& image) {
               convolve(g, image, {few_channels(image), point});
             },
             {kPast16, 24, 3});
  vary_size(plain, "pointwise/input_channels", [=](CaseBuilder& g, int size, int few) {
    convolve(g, {1, 1, few + 1, size}, {few + 1, point});
  });
  vary_size(plain, "pointwise/output_channels", [=](CaseBuilder& g, int size, int few) {
    convolve(g, {1, 1, few, few + 1}, {size, point});
  });
  vary_size(
      plain, "3x3/input_channels",
      [=](CaseBuilder& g, int size, int few) {
        convolve(g, {1, 2, 2, size}, {few + 1});
      },
      kPast16);
  vary_size(
      plain, "3x3/output_channels",
      [=](CaseBuilder& g, int size, int few) {
        convolve(g, {1, 2, 2, few}, {size});
      },
      kPast16);
  vary_size(
      feedable, "groups",
      [=](CaseBuilder& g, int size, int) {
        convolve(g, {1, 2, 2, 2 * size}, {.channels = size, .groups = size});
      },
      kPast10);
  vary_bytes(
      feedable, "output_bytes",
      [=](CaseBuilder& g, int bytes) {
        Shape image = image_of(g, bytes, 64);
        image[3] = 4;
        convolve(g, image, {64, point});
      },
      22);
  vary_bytes(
      plain, "weight_bytes",
      [=](CaseBuilder& g, int bytes) {
        const int channels = root_of(elements_in(bytes, g.scheme().weights) / 9);
        convolve(g, {1, 3, 3, channels}, {channels + 1, {.padding = Padding::valid}});
      },
      24);

  const Subject separate = large(all, "DEPTHWISE_CONV_2D", kActivations);
  vary_image(separate, "3x3/", [](CaseBuilder& g, const Shape& image) { depthwise(g, g.input(image), {}); },
             {kPast20, 22});
  vary_image(separate, "5x5_by_2/",
             [](CaseBuilder& g, const Shape& image) {
               depthwise(g, g.input(image), {.stencil = {{5}, {2}}});
             },
             {4405});
  vary_size(
      separate, "multiplier",
      [](CaseBuilder& g, int size, int) {
        depthwise(g, g.input({1, 2, 2, 2}), {.multiplier = size});
      },
      kPast10);

  const Subject transposed = large(all, "TRANSPOSE_CONV", kActivations);
  vary_image(transposed, "",
             [](CaseBuilder& g, const Shape& image) {
               transposed_conv(g, g.input(image), {2, {{3}, {2}}});
             },
             {kPast16});
  vary_size(
      transposed, "output_channels",
      [](CaseBuilder& g, int size, int few) {
        transposed_conv(g, g.input({1, 1, 1, few + 1}), {size, {{2}, {2}}});
      },
      kPast16);
}

// The mean of many random values is always the same, and so is their maximum. In these inputs each of `lanes`
// interleaved sequences of `size` values has a level, from which its last sixteenth departs.
Placer drifting(int size, int lanes) {
  return [=](int element, int invoke, Random& random) {
    const int lane = element % lanes + element / lanes / size;
    const double level = Random(64 * lane + invoke).real(0.1, 0.3);
    const bool is_late = element / lanes % size >= size - size / 17;
    return ((lane + invoke) % 2 == int{is_late} ? 1 - level : level) + random.real(-0.1, 0.1);
  };
}

// In these each sequence has `count` peaks, of which the highest is usually near the end.
Placer peaked(int size, int lanes, int count, bool is_inverted = false) {
  return [=](int element, int invoke, Random& random) {
    const int lane = element % lanes + element / lanes / size, position = element / lanes % size;
    Random of_lane(64 * lane + invoke);
    const double top = of_lane.real(0.9, 1);
    const int highest = size - 1 - of_lane.between(0, lane % 3 == 2 ? size - 1 : size / 18);
    double place = random.real(0, 0.15);
    if (count > 1 && (position + size - highest) % (size / count | 1) == 0) place = top - random.real(0.02, 0.1);
    if (position == highest) place = top;
    return is_inverted ? 1 - place : place;
  };
}

void add_window_sizes(std::vector<Case>& all) {
  for (const OpCode code : {OpCode::conv_2d, OpCode::depthwise_conv_2d, OpCode::average_pool_2d, OpCode::max_pool_2d}) {
    const Subject subject = large(all, to_string(code), kActivations);
    const bool is_pool = code == OpCode::average_pool_2d || code == OpCode::max_pool_2d;
    for (const bool is_tall : {true, false}) {
      const auto along = [=](int size) { return is_tall ? Pair{size, 1} : Pair{1, size}; };
      const auto slide = [=](CaseBuilder& g, int length, int channels, const Stencil& stencil) {
        const Shape image{1, along(length).y, along(length).x, channels};
        const int taps = stencil.taps.y * stencil.taps.x;
        if (code == OpCode::conv_2d) conv(g, g.input(image), {channels + 1, stencil});
        if (code == OpCode::depthwise_conv_2d) depthwise(g, g.input(image), {.stencil = stencil});
        if (!is_pool) return;
        const Placer placer = code == OpCode::max_pool_2d ? peaked(taps, channels, 1) : drifting(taps, channels);
        pool(g, code, taps > 3 ? g.input(image, {}, placer) : g.input(image), stencil);
      };
      const std::string axis = is_tall ? "height" : "width";
      vary_size(
          subject, "window/" + axis,
          [=](CaseBuilder& g, int size, int few) {
            slide(g, size + few - 1, few + 1, {.taps = along(size), .padding = Padding::valid});
          },
          is_pool ? kPast20 : kPast16);
      for (const int size : {9, 17, 33, 65, kPast8}) {
        const Subject some = subject.only(kCommon);
        some.add(format("padded_window/{}/{}", axis, size),
                 [=](CaseBuilder& g) { slide(g, 3 * size, 4, {along(size)}); });
        some.add(format("stride/{}/{}", axis, size), [=](CaseBuilder& g) {
          slide(g, 5 * size + 3, 4, {along(3), along(size), {}, Padding::valid});
        });
        if (is_pool) continue;
        some.add(format("dilation/{}/{}", axis, size), [=](CaseBuilder& g) {
          slide(g, 3 * size, 4, {along(3), {}, along(size)});
        });
      }
    }
    if (!is_pool) continue;
    vary_image(subject, "",
               [=](CaseBuilder& g, const Shape& image) {
                 pool(g, code, g.input(image), {{3}, {2}});
               },
               {kPast20, 22});
    vary_bytes(
        subject, "output_bytes",
        [=](CaseBuilder& g, int bytes) { pool(g, code, g.input(image_of(g, bytes, 32)), {{2}}); }, 20);
  }
}

void add_product_sizes(std::vector<Case>& all) {
  const Subject subject = large(all, "FULLY_CONNECTED", kWeighted).also({kDynamic4});
  const auto layer = [](CaseBuilder& g, int rows, int depth, int units) {
    dense(g, layer_input(g, {rows, depth}, depth, {}), {.channels = units});
  };
  vary_size(subject, "rows", [=](CaseBuilder& g, int size, int few) { layer(g, size, 2 * few, few + 1); });
  vary_size(subject, "depth", [=](CaseBuilder& g, int size, int few) { layer(g, few > 2 ? few : 1, size, few + 3); });
  vary_size(subject, "units", [=](CaseBuilder& g, int size, int few) { layer(g, few > 2 ? 2 : 1, 4 * few, size); });
  vary_size(
      subject, "one_row/units", [=](CaseBuilder& g, int size, int) { layer(g, 1, 16, size); }, 4405);
  // Many accelerators take only one scale here.
  const auto per_tensor = [](CaseBuilder& g, int rows, int depth, int units) {
    dense(g, g.input({rows, depth}), {.channels = units, .weights = {.per_channel = false}});
  };
  const Subject scaled = subject.only({kInt8});
  vary_size(scaled, "per_tensor/rows", [=](CaseBuilder& g, int size, int few) { per_tensor(g, size, 2 * few, 2); });
  vary_size(scaled, "per_tensor/depth", [=](CaseBuilder& g, int size, int few) { per_tensor(g, 1, size, few + 3); });
  vary_size(scaled, "per_tensor/units", [=](CaseBuilder& g, int size, int few) { per_tensor(g, 1, 4 * few, size); });
  vary_bytes(
      scaled, "per_tensor/weight_bytes",
      [=](CaseBuilder& g, int bytes) { per_tensor(g, 1, root_of(bytes), root_of(bytes)); }, 22);
  const auto side = [](int bytes, ElementType type) { return (root_of(elements_in(bytes, type)) + 1) & ~1; };
  const Subject feedable = subject.only(kActivations);
  vary_bytes(
      feedable, "input_bytes",
      [=](CaseBuilder& g, int bytes) { layer(g, side(bytes, g.scheme().data), side(bytes, g.scheme().data), 4); }, 22);
  vary_bytes(
      feedable, "output_bytes",
      [=](CaseBuilder& g, int bytes) { layer(g, side(bytes, g.scheme().data), 8, side(bytes, g.scheme().data)); }, 20);
  vary_bytes(
      subject, "weight_bytes",
      [=](CaseBuilder& g, int bytes) { layer(g, 1, side(bytes, g.scheme().weights), side(bytes, g.scheme().weights)); },
      24);

  const Subject products = large(all, "BATCH_MATMUL", {kFloat32, kInt8, kInt16x8});
  const auto product = [](CaseBuilder& g, int batch, int rows, int depth, int columns, bool adj_y = false) {
    // Evenly around zero, or a long sum would leave the result's range.
    const Values centred = g.spanning(-1, 1).between(-127 / 128.0, 127 / 128.0);
    const List x{g.input({batch, rows, depth}),
                 g.input(adj_y ? Shape{batch, columns, depth} : Shape{batch, depth, columns}, centred)};
    matmul(g, x[0], x[1], false, adj_y);
  };
  vary_size(products, "batch", [=](CaseBuilder& g, int size, int few) { product(g, size, 1, few, few); });
  vary_size(products, "rows", [=](CaseBuilder& g, int size, int few) { product(g, 1, size, few + 1, few); });
  vary_size(products, "depth", [=](CaseBuilder& g, int size, int few) { product(g, 1, few, size, few + 3); });
  vary_size(products, "columns", [=](CaseBuilder& g, int size, int few) { product(g, 1, few, few + 1, size); });
  vary_size(
      products, "adj_y/columns", [=](CaseBuilder& g, int size, int few) { product(g, 1, few, few + 1, size, true); },
      kPast16);
  vary_bytes(
      products, "input_bytes",
      [=](CaseBuilder& g, int bytes) { product(g, 1, 2, side(bytes, g.scheme().data), side(bytes, g.scheme().data)); },
      20);
  vary_bytes(
      products, "output_bytes",
      [=](CaseBuilder& g, int bytes) { product(g, 1, side(bytes, g.scheme().data), 4, side(bytes, g.scheme().data)); },
      20);
}

void add_elementwise_sizes(std::vector<Case>& all) {
  for (const OpCode code : {OpCode::add, OpCode::mul, OpCode::sub, OpCode::maximum}) {
    const Subject subject =
        large(all, to_string(code), code == OpCode::add || code == OpCode::mul ? kActivations : kCommon);
    const auto apply = [=](CaseBuilder& g, const Shape& left, const Shape& right, bool is_constant) {
      const int a = g.input(left);
      const Values values = code == OpCode::maximum ? g.like(a) : Values();
      binary(g, code, a, is_constant ? g.constant(right, values) : g.input(right, values));
    };
    const Coverage coverage = code == OpCode::add   ? Coverage{kPast20, 24}
                              : code == OpCode::mul ? Coverage{}
                                                    : Coverage{kPast16};
    vary_image(
        subject, "", [=](CaseBuilder& g, const Shape& image) { apply(g, image, image, false); }, coverage);
    if (code != OpCode::add && code != OpCode::mul) continue;
    vary_image(subject, "by_channel/",
               [=](CaseBuilder& g, const Shape& image) { apply(g, image, {image[3]}, code == OpCode::add); },
               {kPast16});
    vary_bytes(
        subject, "constant/bytes",
        [=](CaseBuilder& g, int bytes) { apply(g, image_of(g, bytes, 32), image_of(g, bytes, 32), true); }, 20);
  }
  // These see one long row whatever the shape, so they get only the last axis and the bytes.
  const auto vary_flat = [&](OpCode code, const Schemes& schemes, const OnImage& build) {
    const Subject subject = large(all, to_string(code), schemes);
    vary_size(subject, "channels", [=](CaseBuilder& g, int size, int few) { build(g, {1, 1, few, size}); });
    vary_bytes(
        subject, "bytes", [=](CaseBuilder& g, int bytes) { build(g, image_of(g, bytes, 32)); }, 20);
  };
  for (const OpCode code : {OpCode::relu, OpCode::relu6, OpCode::leaky_relu, OpCode::logistic, OpCode::tanh,
                            OpCode::hard_swish, OpCode::gelu}) {
    vary_flat(code, code == OpCode::hard_swish || code == OpCode::gelu ? kCommon : kActivations,
              [=](CaseBuilder& g, const Shape& image) {
                unary(g, code, g.input(image, code == OpCode::relu6 ? Values{-2, 7} : Values{-2, 1.7}));
              });
  }
  vary_flat(OpCode::prelu, kCommon, [](CaseBuilder& g, const Shape& image) {
    const int x = g.input(image);
    binary(g, OpCode::prelu, x, g.constant({1, 1, image[3]}));
  });
  const Values real = Values::plain(ElementType::float32, -1, 1);
  vary_flat(OpCode::quantize, kQuantized,
            [=](CaseBuilder& g, const Shape& image) { convert(g, g.input(image, real), {}); });
  vary_flat(OpCode::dequantize, kQuantized,
            [=](CaseBuilder& g, const Shape& image) { convert(g, g.input(image), real); });
}

void add_reduction_sizes(std::vector<Case>& all) {
  for (const OpCode code : {OpCode::mean, OpCode::sum, OpCode::reduce_max}) {
    const Subject subject = large(all, to_string(code), code == OpCode::mean ? kActivations : Schemes{kFloat32, kInt8});
    const auto apply = [=](CaseBuilder& g, const Shape& shape, const List& axes) {
      const int size = static_cast<int>(shape.elements(axes.front(), axes.back() + 1));
      const int lanes = static_cast<int>(shape.elements(axes.back() + 1, shape.rank()));
      const int x = g.input(shape, {}, code == OpCode::reduce_max ? peaked(size, lanes, 1) : drifting(size, lanes));
      if (code == OpCode::sum) g.add(encode(ops::Sum{true}), {x, g.integers(axes)}, Values::within(size));
      if (code != OpCode::sum) reduce(g, code, x, axes, true);
    };
    vary_size(subject, "last_axis", [=](CaseBuilder& g, int size, int few) { apply(g, {few + 1, size}, {1}); });
    vary_size(
        subject, "rows",
        [=](CaseBuilder& g, int size, int few) {
          reduce(g, code, g.input({size, few + 1}), {1}, true);
        },
        kPast16);
    vary_image(subject, "image/",
               [=](CaseBuilder& g, const Shape& image) {
                 if (image[1] * image[2] > 16) return apply(g, image, {1, 2});
                 reduce(g, code, g.input(image), {1, 2}, true);
               },
               {code == OpCode::mean ? kPast20 : kPast16});
  }
  for (const OpCode code : {OpCode::softmax, OpCode::log_softmax, OpCode::l2_normalization}) {
    const Subject subject = large(all, to_string(code), code == OpCode::softmax ? kCommon : Schemes{kFloat32, kInt8});
    const auto apply = [=](CaseBuilder& g, int x) {
      if (code == OpCode::softmax) softmax(g, x);
      if (code == OpCode::log_softmax) g.add({.code = code}, {x}, g.spanning(-255 / 16.0, 1 / 16.0));
      if (code == OpCode::l2_normalization) g.add(encode(ops::L2Normalization{}), {x}, g.spanning(-1, 1));
    };
    vary_size(
        subject, "rows",
        [=](CaseBuilder& g, int size, int few) {
          apply(g, g.input({size, few + 1}, Values::within(3)));
        },
        code == OpCode::softmax ? kPast20 : kPast16);
    vary_size(
        subject, "row",
        [=](CaseBuilder& g, int size, int few) {
          if (code != OpCode::softmax) return apply(g, g.input({few, size}, Values::within(3)));
          apply(g, g.input({few, size}, Values::within(14), peaked(size, 1, 24)));
        },
        code == OpCode::softmax ? kPast20 : kPast10);
  }
  for (const bool is_largest : {true, false}) {
    const Node node = is_largest ? encode(ops::ArgMax{ElementType::int32}) : encode(ops::ArgMin{ElementType::int32});
    vary_size(large(all, node.op_name(), kCommon), "last_axis", [=](CaseBuilder& g, int size, int few) {
      g.add(node, {g.input({few, size}, {}, peaked(size, 1, 1, !is_largest)), g.integers({1})},
            Values::plain(ElementType::int32));
    });
  }
  vary_size(
      large(all, "TOPK_V2", kFloatOnly), "last_axis",
      [](CaseBuilder& g, int size, int few) {
        const int x = g.input({few, size}, {-20, 20, Draw::distinct});
        g.add_node(encode(ops::TopK{}), {x, g.integers({std::min(size, 300)}, {})},
                   {g.like(x), Values::plain(ElementType::int32)});
      },
      kPast16);
}

int longest_axis(const Shape& shape) {
  return static_cast<int>(std::max_element(shape.begin(), shape.end()) - shape.begin());
}

void add_movement_sizes(std::vector<Case>& all) {
  const auto subject = [&](OpCode code) { return large(all, to_string(code), kCommon); };
  const Coverage modest{kPast16};
  vary_image(
      subject(OpCode::reshape), "",
      [](CaseBuilder& g, const Shape& image) {
        reshape(g, g.input(image), {image[0] * image[1], -1});
      },
      modest);
  vary_image(subject(OpCode::transpose), "", [](CaseBuilder& g, const Shape& image) {
    transpose(g, g.input(image), {0, 3, 1, 2});
  });
  vary_image(subject(OpCode::pad), "", [](CaseBuilder& g, const Shape& image) {
    List margins(8);
    margins[2 * longest_axis(image)] = 1;
    margins[2 * longest_axis(image) + 1] = 2;
    if (image[2] > 2) margins[5] += 1;
    pad(g, g.input(image), margins);
  });
  vary_size(
      subject(OpCode::pad), "margin",
      [](CaseBuilder& g, int size, int) {
        pad(g, g.input({1, 1, size, 2}), {0, 0, 0, 0, size, 1, 0, 0});
      },
      kPast16);
  vary_image(subject(OpCode::concatenation), "", [](CaseBuilder& g, const Shape& image) {
    Shape last = image;
    last[longest_axis(image)] = 3;
    const Values values = g.settle({});
    concatenate(g, {g.input(image, values), g.input(last, values)}, longest_axis(image));
  });
  vary_image(subject(OpCode::concatenation), "of_channels/",
             [](CaseBuilder& g, const Shape& image) {
               const Values values = g.settle({});
               concatenate(g, {g.input(image, values), g.input(image, values)}, 3);
             },
             {kPast16, 20, 3});
  vary_image(
      subject(OpCode::strided_slice), "",
      [](CaseBuilder& g, const Shape& image) {
        List begin(4);
        begin[longest_axis(image)] = 3;
        g.move(encode(ops::StridedSlice{}),
               {g.input(image), g.integers(begin), g.integers({image.begin(), image.end()}), g.integers({1, 1, 1, 1})});
      },
      modest);
  vary_image(subject(OpCode::slice), "late/", [](CaseBuilder& g, const Shape& image) {
    List begin(4);
    begin[longest_axis(image)] = image[longest_axis(image)] - 9;
    g.move(encode(ops::Slice{}), {g.input(image), g.integers(begin), g.integers({-1, -1, -1, -1})});
  });
  vary_size(subject(OpCode::split), "channels", [](CaseBuilder& g, int size, int few) {
    const int x = g.input({1, 1, few, 2 * size});
    g.add_node(encode(ops::Split{2}), {g.integers({3}, {}), x}, std::vector(2, g.like(x)));
  });
  // With a ratio of 2, positions are exact in fixed point and in float.
  for (const OpCode code : {OpCode::resize_bilinear, OpCode::resize_nearest_neighbor}) {
    vary_image(
        subject(code), "",
        [=](CaseBuilder& g, const Shape& image) {
          const Pair from{(image[1] + 1) / 2, (image[2] + 1) / 2};
          resize(g, code, g.input({image[0], from.y, from.x, image[3]}),
                 {from.y * std::min(image[1], 2), from.x * std::min(image[2], 2)}, false, true);
        },
        modest);
  }
  vary_image(subject(OpCode::depth_to_space), "",
             [](CaseBuilder& g, const Shape& image) {
               g.move(encode(ops::DepthToSpace{2}), {g.input({image[0], image[1], image[2], (image[3] + 3) / 4 * 4})});
             },
             {4405});
  vary_image(
      subject(OpCode::space_to_depth), "",
      [](CaseBuilder& g, const Shape& image) {
        g.move(encode(ops::SpaceToDepth{2}), {g.input({image[0], (image[1] + 1) & ~1, (image[2] + 1) & ~1, image[3]})});
      },
      {4405});
  vary_size(
      subject(OpCode::tile).only({kFloat32, kInt8}), "times",
      [](CaseBuilder& g, int size, int) {
        g.move(encode(ops::Tile{}), {g.input({1, 7}), g.integers({size, 1})});
      },
      kPast16);

  for (const int count : {10, 20, 70, kPast8}) {
    const auto parts = [=](CaseBuilder& g) {
      const Values values = g.settle({});
      List inputs;
      for (int i = 0; i < count; ++i) inputs.push_back(g.input({1, 2, 3, 4}, values));
      return inputs;
    };
    subject(OpCode::concatenation).add(format("inputs/{}", count), [=](CaseBuilder& g) {
      concatenate(g, parts(g), 3);
    });
    subject(OpCode::pack).add(format("inputs/{}", count), [=](CaseBuilder& g) {
      g.move(encode(ops::Pack{count, 0}), parts(g));
    });
    subject(OpCode::add_n).only(kFloatOnly).add(format("inputs/{}", count), [=](CaseBuilder& g) {
      g.move({.code = OpCode::add_n}, parts(g));
    });
    subject(OpCode::split).add(format("outputs/{}", count), [=](CaseBuilder& g) {
      const int x = g.input({1, 2, 3, 4 * count});
      g.add_node(encode(ops::Split{count}), {g.integers({3}, {}), x}, std::vector(count, g.like(x)));
    });
  }
}

// Every other index is among the last few.
int late_indices(CaseBuilder& g, int count, int size) {
  return g.input({count}, Values::plain(ElementType::int32, 0, size - 1),
                 [](int i, int, Random& random) { return random.real(i % 2 == 0 ? 0.95 : 0, 1); });
}

void add_indexing_sizes(std::vector<Case>& all) {
  const Subject gather = large(all, "GATHER", kCommon);
  const auto look_up = [](CaseBuilder& g, const Shape& table, int count) {
    g.move(encode(ops::Gather{}), {g.constant(table), late_indices(g, count, table[0])});
  };
  vary_size(gather, "index_values", [=](CaseBuilder& g, int size, int few) { look_up(g, {size, few}, 40); });
  vary_size(gather, "indices", [=](CaseBuilder& g, int size, int few) { look_up(g, {100, few}, size); });
  vary_size(
      gather, "row",
      [=](CaseBuilder& g, int size, int few) {
        look_up(g, {6, size}, few + 5);
      },
      kPast16);
  vary_bytes(
      gather, "table_bytes",
      [=](CaseBuilder& g, int bytes) {
        look_up(g, {elements_in(bytes, g.scheme().data) / 512, 512}, 40);
      },
      24);
  vary_size(large(all, "EMBEDDING_LOOKUP", kFloatOnly), "index_values", [](CaseBuilder& g, int size, int few) {
    g.add({.code = OpCode::embedding_lookup}, {late_indices(g, 40, size), g.constant({size, few})}, {});
  });
  vary_size(large(all, "DYNAMIC_UPDATE_SLICE", {kFloat32, kInt8}), "start", [](CaseBuilder& g, int size, int) {
    const int x = g.input({size});
    g.move(encode(ops::DynamicUpdateSlice{}), {x, g.input({8}, g.like(x)), late_indices(g, 1, size - 8)});
  });
}

}  // namespace

void add_large_dimensions(std::vector<Case>& all) {
  for (const auto add : {add_convolution_sizes, add_window_sizes, add_product_sizes, add_elementwise_sizes,
                         add_reduction_sizes, add_movement_sizes, add_indexing_sizes}) {
    add(all);
  }
}

}  // namespace deputy::cases
