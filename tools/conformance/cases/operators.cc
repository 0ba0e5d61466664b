#include "deputy/cases/operators.h"

#include "deputy/ops/expansion.h"
#include "deputy/ops/indexing.h"
#include "deputy/ops/reduction.h"

namespace deputy::cases {
namespace {

Layer keeping_size(const CaseBuilder& g, int x, const Stencil& stencil = {}) {
  return {.channels = 5, .stencil = stencil, .keep_dims = true, .weights = {.deviation = g.like(x).typical()}};
}

int channel_constant(CaseBuilder& g, int x, const Values& values) { return g.constant({g.shape(x).back()}, values); }

Values half_as_large(const CaseBuilder& g, int x) { return Values::within(g.like(x).typical()); }

List margins_along(const CaseBuilder& g, int x, int axis, int before, int after) {
  List margins(2 * static_cast<size_t>(g.shape(x).rank()));
  margins[2 * axis] = before;
  margins[2 * axis + 1] = after;
  return margins;
}

}  // namespace

std::vector<ImageOperator> image_operators() {
  using G = CaseBuilder;
  std::vector<ImageOperator> all{
      {"conv", OpCode::conv_2d, kActivations, [](G& g, int x) { return conv(g, x, keeping_size(g, x)); }},
      {"pointwise", OpCode::conv_2d, kActivations, [](G& g, int x) { return conv(g, x, keeping_size(g, x, {{1}})); }},
      {"depthwise", OpCode::depthwise_conv_2d, kActivations,
       [](G& g, int x) { return depthwise(g, x, keeping_size(g, x)); }},
      {"transpose_conv", OpCode::transpose_conv, kActivations,
       [](G& g, int x) {
         return transposed_conv(g, x, keeping_size(g, x, {{3}, {2, 1}}));
       }},
      {"dense", OpCode::fully_connected, kActivations, [](G& g, int x) { return dense(g, x, keeping_size(g, x)); }},
      {"matmul",
       OpCode::batch_matmul,
       {kFloat32, kInt8, kInt16x8},
       [](G& g, int x) {
         const Values centred = g.spanning(-1, 1).between(-127 / 128.0, 127 / 128.0);
         return matmul(g, x, g.constant({g.shape(x).back(), 5}, centred));
       }},
      {"max_pool", OpCode::max_pool_2d, kActivations,
       [](G& g, int x) { return pool(g, OpCode::max_pool_2d, x, {{2}}); }},
      {"average_pool", OpCode::average_pool_2d, kActivations,
       [](G& g, int x) { return pool(g, OpCode::average_pool_2d, x, {{2}}); }},
      {"mean", OpCode::mean, kActivations,
       [](G& g, int x) {
         return reduce(g, OpCode::mean, x, {1, 2}, true);
       }},
      {"resize", OpCode::resize_bilinear, kActivations,
       [](G& g, int x) {
         return resize(g, OpCode::resize_bilinear, x, {2 * g.shape(x)[1], 2 * g.shape(x)[2]}, false, true);
       }},
      {"softmax", OpCode::softmax, kActivations, [](G& g, int x) { return softmax(g, x); }},
      {"add", OpCode::add, kActivations,
       [](G& g, int x) { return binary(g, OpCode::add, x, channel_constant(g, x, half_as_large(g, x))); }},
      {"add_input", OpCode::add, kActivations,
       [](G& g, int x) { return binary(g, OpCode::add, x, g.input(g.shape(x), half_as_large(g, x))); }},
      {"sub_from", OpCode::sub, kActivations,
       [](G& g, int x) { return binary(g, OpCode::sub, channel_constant(g, x, half_as_large(g, x)), x); }},
      // Its factors have both signs, so it does not commute with a maximum or a RELU.
      {"mul", OpCode::mul, kActivations,
       [](G& g, int x) {
         return binary(g, OpCode::mul, x, channel_constant(g, x, {-1.5, 1.5, Draw::distinct}));
       }},
      {"prelu", OpCode::prelu, kCommon,
       [](G& g, int x) {
         return binary(g, OpCode::prelu, x, channel_constant(g, x, {-1.5, 1.5, Draw::distinct}));
       }},
      {"pad", OpCode::pad, kActivations,
       [](G& g, int x) {
         return pad(g, x, {0, 0, 1, 0, 1, 1, 0, 0});
       }},
      {"slice", OpCode::slice, kActivations,
       [](G& g, int x) { return slice(g, x, 2, g.shape(x)[2] / 3, g.shape(x)[2] - g.shape(x)[2] / 3); }},
      {"transpose", OpCode::transpose, kActivations,
       [](G& g, int x) {
         return transpose(g, x, {0, 3, 1, 2});
       }},
      {"reshape", OpCode::reshape, kActivations,
       [](G& g, int x) {
         const Shape shape = g.shape(x);
         return reshape(g, x, {shape[0], shape[2], shape[3], shape[1]});
       }},
      {"concatenate", OpCode::concatenation, kActivations,
       [](G& g, int x) {
         return concatenate(g, {g.input(g.shape(x), g.like(x)), x}, 3);
       }},
      {"quantize", OpCode::quantize, kQuantized, [](G& g, int x) { return convert(g, x, half_as_large(g, x)); }},
  };
  const std::pair<const char*, OpCode> activations[] = {{"relu", OpCode::relu},
                                                        {"relu6", OpCode::relu6},
                                                        {"relu_n1_to_1", OpCode::relu_n1_to_1},
                                                        {"logistic", OpCode::logistic},
                                                        {"tanh", OpCode::tanh},
                                                        {"leaky_relu", OpCode::leaky_relu},
                                                        {"hard_swish", OpCode::hard_swish}};
  for (const auto& [name, code] : activations) {
    all.push_back({name, code, code == OpCode::hard_swish || code == OpCode::relu_n1_to_1 ? kCommon : kActivations,
                   [function = code](G& g, int x) { return unary(g, function, x); }});
  }
  return all;
}

std::vector<AxisOperator> axis_operators() {
  using G = CaseBuilder;
  std::vector<AxisOperator> all{
      {OpCode::concatenation, kActivations,
       [](G& g, int x, int axis) {
         return concatenate(g, {x, g.input(g.shape(x), g.like(x))}, axis);
       }},
      {OpCode::pad, kActivations, [](G& g, int x, int axis) { return pad(g, x, margins_along(g, x, axis, 2, 1)); }},
      {OpCode::mirror_pad, kCommon,
       [](G& g, int x, int axis) {
         const int margins = g.integers(margins_along(g, x, axis, 1, 0), {g.shape(x).rank(), 2});
         return g.move(encode(ops::MirrorPad{ops::MirrorPad::Mode::symmetric}), {x, margins});
       }},
      {OpCode::slice, kActivations,
       [](G& g, int x, int axis) { return slice(g, x, axis, g.shape(x)[axis] / 2, (g.shape(x)[axis] + 1) / 2); }},
      {OpCode::strided_slice, kActivations,
       [](G& g, int x, int axis) { return stride_along(g, x, axis, g.shape(x)[axis] > 2 ? 1 : 0, 2); }},
      {OpCode::reverse_v2, kFloatAndInt8, [](G& g, int x, int axis) { return reverse(g, x, {axis}); }},
      {OpCode::split, kActivations, [](G& g, int x, int axis) { return split(g, x, axis, g.shape(x)[axis]).back(); }},
      {OpCode::gather, kActivations,
       [](G& g, int x, int axis) {
         const int last = g.shape(x)[axis] - 1;
         return g.move(encode(ops::Gather{axis}), {x, g.integers({last, 0, last / 2})});
       }},
      {OpCode::tile, kFloatAndInt8,
       [](G& g, int x, int axis) {
         List times(g.shape(x).rank(), 1);
         times[axis] = 2;
         return g.move(encode(ops::Tile{}), {x, g.integers(times)});
       }},
      {OpCode::cumsum, kFloatOnly,
       [](G& g, int x, int axis) {
         return g.move(encode(ops::Cumsum{}), {x, g.integers({axis}, {})});
       }},
  };
  for (const OpCode code : {OpCode::mean, OpCode::sum, OpCode::reduce_max}) {
    all.push_back({code, code == OpCode::mean ? kActivations : kFloatAndInt8,
                   [=](G& g, int x, int axis) { return reduce(g, code, x, {axis}, true); }});
  }
  return all;
}

}  // namespace deputy::cases
