#include "deputy/cases/layers.h"

#include <algorithm>
#include <cmath>

#include "deputy/ops/binary.h"
#include "deputy/ops/convolution.h"
#include "deputy/ops/layout.h"
#include "deputy/ops/matmul.h"
#include "deputy/ops/pooling.h"
#include "deputy/ops/reduction.h"
#include "deputy/ops/reshape.h"
#include "deputy/ops/resize.h"
#include "deputy/ops/slicing.h"
#include "deputy/ops/unary.h"

namespace deputy::cases {
namespace {

using enum ElementType;

// A quantized result keeps the range that it had before its activation, so that the activation has work to do.
Values clamped(Values values, Activation activation) {
  if (activation != Activation::none) values.rms = values.typical() * (activation == Activation::relu6 ? 0.6 : 0.7);
  return values;
}

// The deviation of a sum of `depth` products, if the inputs are typically 1 and the weights reach 1.
double gain_of(Draw draw, double depth) {
  if (draw == Draw::uniform) return std::sqrt(depth / 3);
  return draw == Draw::ends ? std::sqrt(depth * 3) : 0.7 * depth;
}

int add_filter(CaseBuilder& g, const Shape& shape, int channel_axis, double reach, const Weights& weights) {
  const ElementType type = g.scheme().weights;
  Values stored{.low = -reach, .high = reach, .draw = weights.draw, .type = type};
  if (type == float32) return g.stored_constant(shape, stored);
  if (type == float16) return convert(g, g.stored_constant(shape, stored), Values::plain(float32));
  const int largest = type == int4 ? 7 : 127;
  stored = type == uint8 ? stored.between(0, 255) : stored.between(-largest - int{weights.with_lowest}, largest);
  const bool per_channel = weights.per_channel && type != uint8;
  if (per_channel) stored.quantization.axis = channel_axis;
  for (int c = 0; c < (per_channel ? shape[channel_axis] : 1); ++c) {
    stored.quantization.scales.push_back(static_cast<float>(reach / largest * g.random().real(0.6, 1.3)));
    stored.quantization.zero_points.push_back(type == uint8 ? g.random().between(112, 144) : 0);
  }
  if (type == uint8 && weights.draw == Draw::uniform) {
    // Evenly around the zero point, or an input of one sign would push every sum the same way.
    const int zero = stored.quantization.zero_point();
    stored = stored.between(std::max(2 * zero - 255, 0), std::min(2 * zero, 255));
  }
  return g.stored_constant(shape, stored);
}

Quantization bias_quantization(const CaseBuilder& g, int x, int filter) {
  Quantization product;
  for (const float scale : g.tensor(filter).quantization.scales) {
    product.scales.push_back(scale * g.tensor(x).quantization.scale());
    product.zero_points.push_back(0);
  }
  return product;
}

int add_bias(CaseBuilder& g, int x, int filter, int channels, double reach) {
  if (g.scheme().weights == float16) {
    return convert(g, g.stored_constant({channels}, Values::plain(float16, -reach, reach)), Values::plain(float32));
  }
  if (!g.scheme().is_quantized()) return g.constant({channels}, Values::within(reach));
  const Quantization product = bias_quantization(g, x, filter);
  const double steps = reach / product.scale();
  const ElementType type = g.scheme().data == int16 ? int64 : int32;
  return g.stored_constant({channels}, {.low = -steps, .high = steps, .type = type, .quantization = product});
}

int add_given_floats(CaseBuilder& g, const Shape& shape, const std::vector<double>& numbers) {
  const ElementType type = g.scheme().weights == float16 ? float16 : float32;
  const int stored = g.constant(array_of(type, shape, [&](int i) { return numbers[i]; }), {});
  return type == float16 ? convert(g, stored, Values::plain(float32)) : stored;
}

// A channel uses a random part of the stored range, so that scales differ where the weights' sizes do not.
int add_given_filter(CaseBuilder& g, const Shape& shape, int channel_axis, const Weights& weights) {
  const Parameters& given = *weights.given;
  const ElementType type = g.scheme().weights;
  if (type == float32 || type == float16) return add_given_floats(g, shape, given.filter);
  const int channels = type == uint8 || !weights.per_channel ? 1 : shape[channel_axis];
  const int run = static_cast<int>(shape.elements(channel_axis + 1, shape.rank()));
  std::vector<double> scales = given.scales;
  int zero = type == uint8 ? 128 : 0;
  if (scales.empty()) {
    scales.resize(channels);
    for (int i = 0; i < static_cast<int>(given.filter.size()); ++i) {
      double& reach = scales[i / run % channels];
      reach = std::max(reach, std::abs(given.filter[i]));
    }
    for (double& scale : scales) scale /= type == int4 ? 7 : type == uint8 ? 111 : g.random().between(64, 127);
    if (type == uint8) zero = g.random().between(112, 144);
  }
  Quantization quantization{{}, std::vector(channels, zero), channels > 1 ? channel_axis : 0};
  for (int c = 0; c < channels; ++c) quantization.scales.push_back(static_cast<float>(scales[c]));
  const auto stored = [&](int i) { return given.filter[i] / scales[i / run % channels] + zero; };
  return g.constant(array_of(type, shape, stored), quantization);
}

int add_given_bias(CaseBuilder& g, int x, int filter, const std::vector<double>& bias) {
  if (bias.empty()) return kAbsent;
  const Shape shape{static_cast<int32_t>(bias.size())};
  if (!g.scheme().is_quantized()) return add_given_floats(g, shape, bias);
  const Quantization product = bias_quantization(g, x, filter);
  const ElementType type = g.scheme().data == int16 ? int64 : int32;
  return g.constant(array_of(type, shape, [&](int c) { return bias[c] / product.scale(c); }), product);
}

struct Weighted {
  int filter;
  int bias;
  Values result;
};

Weighted weigh(CaseBuilder& g, int x, const Shape& shape, int channel_axis, double depth, const Layer& layer) {
  const Weights& weights = layer.weights;
  if (weights.given) {
    const int filter = add_given_filter(g, shape, channel_axis, weights);
    return {filter, add_given_bias(g, x, filter, weights.given->bias), *layer.result};
  }
  const double deviation = weights.deviation > 0 ? weights.deviation : deviation_for(layer.activation);
  const double reach = deviation / (g.like(x).typical() * gain_of(weights.draw, depth));
  const int filter = add_filter(g, shape, channel_axis, reach, weights);
  const int bias =
      weights.bias == Operand::absent ? kAbsent : add_bias(g, x, filter, shape[channel_axis], deviation / 2);
  if (weights.filter == Operand::run_time) g.at_run_time(filter);
  if (weights.bias == Operand::run_time) g.at_run_time(bias);
  return {filter, bias, layer.result.value_or(clamped(Values::bell(deviation), layer.activation))};
}

// About how many taps meet the image rather than its padding.
double taps_inside(const Shape& image, const Stencil& s) {
  const auto along = [](int size, int taps, int dilation) { return std::min(taps, (size - 1) / dilation + 1); };
  return along(image[1], s.taps.y, s.dilation.y) * along(image[2], s.taps.x, s.dilation.x);
}

List without_absent_end(List inputs) {
  if (inputs.back() == kAbsent) inputs.pop_back();
  return inputs;
}

Node with_code(Node node, OpCode code) {
  node.code = code;
  return node;
}

Node binary_node(OpCode code, Activation activation) {
  switch (code) {
    case OpCode::add: return encode(ops::Add{activation, false});
    case OpCode::sub: return encode(ops::Sub{activation, false});
    case OpCode::mul: return encode(ops::Mul{activation});
    case OpCode::div: return encode(ops::Div{activation});
    default: return {.code = code};
  }
}

Values binary_result(OpCode code, const Values& a, const Values& b) {
  const auto result = [](double reach, double rms) { return Values{.low = -reach, .high = reach, .rms = rms}; };
  const double both = std::sqrt(a.typical() * a.typical() + b.typical() * b.typical());
  const double sum = a.reach() + b.reach();
  switch (code) {
    case OpCode::add:
    case OpCode::sub: return result(sum, both);
    case OpCode::mul: return result(a.reach() * b.reach(), a.typical() * b.typical());
    case OpCode::div: return Values::within(a.reach() / std::min(std::abs(b.low), std::abs(b.high)));
    case OpCode::prelu: return result(a.reach() * std::max(1.0, b.reach()), a.typical() * 0.8);
    case OpCode::squared_difference: return {.low = 0, .high = sum * sum, .rms = 1.5 * both * both};
    case OpCode::equal:
    case OpCode::not_equal:
    case OpCode::less:
    case OpCode::less_equal:
    case OpCode::greater:
    case OpCode::greater_equal: return Values::plain(boolean);
    default: return a;
  }
}

Values unary_result(const CaseBuilder& g, OpCode code, const Values& x) {
  switch (code) {
    case OpCode::logistic: return g.spanning(0, 1);
    case OpCode::tanh: return g.spanning(-1, 1);
    case OpCode::sin:
    case OpCode::cos: return {};
    case OpCode::exp: return {0, 8};   // of up to 2
    case OpCode::log: return {-2, 3};  // of 0.2 to 16
    case OpCode::sqrt: return {0, std::sqrt(x.high)};
    case OpCode::rsqrt: return {0, 1 / std::sqrt(x.low)};
    case OpCode::square: return {0, x.reach() * x.reach()};
    case OpCode::abs: return {.low = 0, .high = x.reach(), .rms = x.typical()};
    case OpCode::neg: return {.low = -x.high, .high = -x.low, .rms = x.typical()};
    case OpCode::relu_0_to_1:
    case OpCode::relu_n1_to_1: return {.low = x.low, .high = x.high, .rms = std::min(x.typical(), 1.0) * 0.7};
    default: return {.low = x.low, .high = x.high, .rms = x.typical() * 0.7};
  }
}

}  // namespace

double deviation_for(Activation activation) { return activation == Activation::relu6 ? 5 : 1; }

int layer_input(CaseBuilder& g, const Shape& shape, int row, const Layer& layer, const Values& values) {
  if (!g.scheme().is_dynamic()) return g.input(shape, values);
  // Some backends round every input asymmetrically. Only zero and the largest value are levels of both ways.
  if (!layer.weights.asymmetric) return g.input(shape, {0, 1.5, Draw::ends});
  return g.input(shape, {.low = -0.875, .high = 143 / 128.0, .levels = 256, .row = row});
}

int conv(CaseBuilder& g, int x, const Layer& layer) {
  const Stencil& s = layer.stencil;
  const int depth = g.shape(x)[3] / layer.groups;
  const Weighted w =
      weigh(g, x, {layer.channels, s.taps.y, s.taps.x, depth}, 0, taps_inside(g.shape(x), s) * depth, layer);
  const ops::Conv2D op{s.padding, s.stride.y, s.stride.x, s.dilation.y, s.dilation.x, layer.activation};
  return g.add(encode(op), {x, w.filter, w.bias}, w.result);
}

int pointwise(CaseBuilder& g, int x, int channels, Activation activation) {
  return conv(g, x, {channels, {.taps = {1}}, activation});
}

int depthwise(CaseBuilder& g, int x, const Layer& layer) {
  const Stencil& s = layer.stencil;
  const Shape filter{1, s.taps.y, s.taps.x, g.shape(x)[3] * layer.multiplier};
  const Weighted w = weigh(g, x, filter, 3, taps_inside(g.shape(x), s), layer);
  const ops::DepthwiseConv2D op{s.padding,    s.stride.y,       s.stride.x,      s.dilation.y,
                                s.dilation.x, layer.activation, layer.multiplier};
  return g.add(encode(op), without_absent_end({x, w.filter, w.bias}), w.result);
}

int transposed_conv(CaseBuilder& g, int x, const Layer& layer, int trim) {
  const Stencil& s = layer.stencil;
  const Shape image = g.shape(x);
  const auto extent = [&](int size, int taps, int stride) {
    const int spare = std::min(trim, stride - 1);
    return s.padding == Padding::same ? size * stride - spare : (size - 1) * stride + taps + spare;
  };
  const int shape = g.integers(
      {image[0], extent(image[1], s.taps.y, s.stride.y), extent(image[2], s.taps.x, s.stride.x), layer.channels});
  const double taps = taps_inside(image, {.taps = {(s.taps.y - 1) / s.stride.y + 1, (s.taps.x - 1) / s.stride.x + 1}});
  const Weighted w = weigh(g, x, {layer.channels, s.taps.y, s.taps.x, image[3]}, 0, taps * image[3], layer);
  const ops::TransposeConv op{s.padding, s.stride.y, s.stride.x, layer.activation};
  return g.add(encode(op), without_absent_end({shape, w.filter, x, w.bias}), w.result);
}

int dense(CaseBuilder& g, int x, const Layer& layer, int depth) {
  if (depth == 0) depth = g.shape(x).back();
  const Weighted w = weigh(g, x, {layer.channels, depth}, 0, depth, layer);
  const ops::FullyConnected op{layer.activation, layer.keep_dims, g.scheme().is_dynamic() && layer.weights.asymmetric};
  return g.add(encode(op), {x, w.filter, w.bias}, w.result);
}

int matmul(CaseBuilder& g, int a, int b, bool adj_x, bool adj_y) {
  const Shape left = g.shape(a);
  const double depth = left[left.rank() - (adj_x ? 2 : 1)];
  const Values result = Values::bell(g.like(a).typical() * g.like(b).typical() * std::sqrt(depth));
  return g.add(encode(ops::BatchMatMul{adj_x, adj_y, g.scheme().is_dynamic()}), {a, b}, result);
}

int pool(CaseBuilder& g, OpCode code, int x, const Stencil& s, Activation activation) {
  const ops::MaxPool2D op{s.padding, s.stride.y, s.stride.x, s.taps.y, s.taps.x, activation};
  return g.move(with_code(encode(op), code), {x});
}

int resize(CaseBuilder& g, OpCode code, int x, Pair size, bool align_corners, bool half_pixel_centers) {
  const Node node = code == OpCode::resize_bilinear
                        ? encode(ops::ResizeBilinear{align_corners, half_pixel_centers})
                        : encode(ops::ResizeNearestNeighbor{align_corners, half_pixel_centers});
  return g.move(node, {x, g.integers({size.y, size.x})});
}

int reduce(CaseBuilder& g, OpCode code, int x, const List& axes, bool keep_dims) {
  const Shape shape = g.shape(x);
  Shape terms = Shape().extended_to(shape.rank());
  for (const int axis : axes) terms[(axis + shape.rank()) % shape.rank()] = shape[(axis + shape.rank()) % shape.rank()];
  const auto count = static_cast<double>(terms.elements());
  Values result = g.like(x);
  if (code == OpCode::mean) result = {result.low, result.high};
  if (code == OpCode::sum) {
    const double middle = count * (result.draw == Draw::mostly_high ? result.high : (result.low + result.high) / 2);
    result = Values::within(std::abs(middle) + std::sqrt(count) * (result.high - result.low) * 0.75);
  }
  return g.add(with_code(encode(ops::Mean{keep_dims}), code), {x, g.integers(axes)}, result);
}

int softmax(CaseBuilder& g, int x, float beta) {
  Values result = g.spanning(0, 1);
  result.rms = std::min(0.7, 1.5 / g.shape(x).back());
  return g.add(encode(ops::Softmax{beta}), {x}, result);
}

int binary(CaseBuilder& g, OpCode code, int a, int b, Activation activation, const std::optional<Values>& result) {
  const Values fitting = clamped(binary_result(code, g.like(a), g.like(b)), activation);
  return g.add(binary_node(code, activation), {a, b}, result.value_or(fitting));
}

int unary(CaseBuilder& g, OpCode code, int x) {
  if (code == OpCode::leaky_relu) return unary(g, encode(ops::LeakyRelu{0.2f}), x);
  return unary(g, code == OpCode::gelu ? encode(ops::Gelu{}) : Node{.code = code}, x);
}

int unary(CaseBuilder& g, const Node& node, int x) { return g.add(node, {x}, unary_result(g, node.code, g.like(x))); }

int pad(CaseBuilder& g, int x, const List& margins, std::optional<double> value) {
  const int listed = g.integers(margins, {g.shape(x).rank(), 2});
  if (!value) return g.move({.code = OpCode::pad}, {x, listed});
  return g.move({.code = OpCode::padv2}, {x, listed, g.constant({}, g.like(x).between(*value, *value))});
}

int reshape(CaseBuilder& g, int x, const List& shape) {
  return g.move(encode(ops::Reshape{{shape.begin(), shape.end()}}), {x, g.integers(shape)});
}

int transpose(CaseBuilder& g, int x, const List& order) {
  return g.move({.code = OpCode::transpose}, {x, g.integers(order)});
}

int concatenate(CaseBuilder& g, const List& parts, int axis) { return g.move(encode(ops::Concatenation{axis}), parts); }

int slice(CaseBuilder& g, int x, int axis, int begin, int size) {
  const Shape shape = g.shape(x);
  List begins(shape.rank()), sizes(shape.begin(), shape.end());
  begins[axis] = begin;
  sizes[axis] = size;
  return g.move(encode(ops::Slice{}), {x, g.integers(begins), g.integers(sizes)});
}

int stride_along(CaseBuilder& g, int x, int axis, int begin, int step) {
  const Shape shape = g.shape(x);
  List begins(shape.rank()), steps(shape.rank(), 1);
  begins[axis] = begin;
  steps[axis] = step;
  return g.move(encode(ops::StridedSlice{.end_mask = step < 0 ? 1 << axis : 0}),
                {x, g.integers(begins), g.integers({shape.begin(), shape.end()}), g.integers(steps)});
}

int reverse(CaseBuilder& g, int x, const List& axes) { return g.move(encode(ops::ReverseV2{}), {x, g.integers(axes)}); }

List split(CaseBuilder& g, int x, int axis, int count) {
  return g.add_node(encode(ops::Split{count}), {g.integers({axis}, {}), x}, std::vector(count, g.like(x)));
}

int convert(CaseBuilder& g, int x, const Values& to) {
  return g.add({.code = to.type == float32 ? OpCode::dequantize : OpCode::quantize}, {x}, to);
}

}  // namespace deputy::cases
