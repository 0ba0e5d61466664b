// Convolutions.
#include "deputy/ops/convolution.h"

#include "deputy/cpu/lowering/joined.h"
#include "deputy/cpu/steps/copy.h"
#include "deputy/cpu/steps/depthwise.h"
#include "deputy/cpu/steps/winograd.h"
#include "deputy/ops/volume.h"
#include "deputy/sdk/lowering/phases.h"

namespace deputy::cpu {
namespace {

// Staging writes the padding out, which a huge dilation would make far larger than the image.
Status expect_bounded_padding(const ops::Window& window) {
  for (const ops::Slide& slide : {window.y, window.x}) {
    DEPUTY_REQUIRE(slide.span() <= 4 * int64_t{slide.input} + 64, "its window is far larger than its input");
  }
  return {};
}

// `declared` is the type that the operator's options give to its bias, for when it has none.
Rescaling rescaling_of(const Layer& layer, const NodeView& node, ElementType declared) {
  if (layer.in.format != Format::int16) return layer.weights.rescaling;
  const ElementType bias = layer.weights.bias != kAbsent ? node.tensor_at(layer.weights.bias).type : declared;
  return bias == ElementType::int32 ? Rescaling::plain : Rescaling::short_factor;
}

// The depthwise kernel sums int16 in 32 bits, of which the products need one less.
Result<bool> suits_depthwise_kernel(const Layer& layer, const NodeView& node) {
  if (layer.out_channels != layer.in_channels || int64_t{layer.window.y.taps} * layer.window.x.taps > kMaxDepthwiseTaps)
    return false;
  return layer.out.format != Format::int16 ||
         (layer.in.format == Format::int16 && DEPUTY_TRY(is_bias_below(node, 2, 1 << 30)));
}

Status lower_conv_2d(Lowering& to, const ops::Conv2D& op, const NodeView& node) {
  Layer layer = DEPUTY_TRY(layer_of(to, node, op.activation, node[1].shape[0]));
  layer.batch = node[0].shape[0];
  layer.window = DEPUTY_TRY(op.window(node));
  layer.in_channels = node[0].shape[3];
  layer.groups = ops::Conv2D::groups(node);
  layer.weights.rescaling = rescaling_of(layer, node, op.bias_type);
  DEPUTY_TRY(expect_bounded_padding(layer.window));
  if (lower_over_joined_parts(to, layer, node, ops::bounds_of(op.activation))) return {};
  const std::vector<float>& scales = node[1].quantization.scales;
  const bool has_several_scales = std::ranges::adjacent_find(scales, std::not_equal_to()) != scales.end();
  Value* input =
      DEPUTY_TRY(input_for(to, layer, node, node[0].shape.elements(1, 4), has_several_scales || layer.groups > 1));
  // Converters leave some depthwise layers as grouped ones, with the taps of each channel side by side.
  if (layer.groups > 1 && layer.groups == layer.in_channels && DEPUTY_TRY(suits_depthwise_kernel(layer, node))) {
    layer.weights.has_taps_last = true;
    to.add<Depthwise>(layer, input, to.output(node)).image_shape = node[0].shape;
    return {};
  }
  // Weights of fewer bits are chosen to save memory, which their transforms would undo. Transformed bytes need 16
  // bits, and so cannot use byte dot products, which gain more.
  const bool may_transform = to.options().winograd && bit_width(node[1].type) >= 8 && layer.weights.block_size == 0 &&
                             !uses_byte_dot_products(to.kernels(), layer, node[1]);
  if (const int tile = may_transform ? Winograd::best_tile(layer) : 0; tile > 0) {
    const Value* filters = layer.in.format == Format::f32 ? to.borrowed(node, 1) : nullptr;
    to.add<Winograd>(layer, tile, input, filters, to.output(node)).image_shape = node[0].shape;
  } else {
    to.add<Convolution>(layer, input, to.output(node)).image_shape = node[0].shape;
  }
  return {};
}

Status lower_depthwise(Lowering& to, const ops::DepthwiseConv2D& op, const NodeView& node) {
  const int channels = node[1].shape[3];
  Layer layer = DEPUTY_TRY(layer_of(to, node, op.activation, channels));
  layer.batch = node[0].shape[0];
  layer.window = DEPUTY_TRY(op.window(node));
  layer.in_channels = node[0].shape[3];
  layer.weights.rescaling = rescaling_of(layer, node, ElementType::int64);
  Value* input = DEPUTY_TRY(input_for(to, layer, node, node[0].shape.elements(1, 4), true));

  if (DEPUTY_TRY(suits_depthwise_kernel(layer, node))) {
    to.add<Depthwise>(layer, input, to.output(node)).image_shape = node[0].shape;
    return {};
  }
  // Anything else is a grouped convolution, with one input channel to a group.
  DEPUTY_TRY(expect_bounded_padding(layer.window));
  layer.groups = layer.in_channels;
  layer.weights.index = [channels](int column, int tap) { return int64_t{tap} * channels + column; };
  to.add<Convolution>(layer, input, to.output(node)).image_shape = node[0].shape;
  return {};
}

// The outputs for which this tap meets no padding.
IndexRange outputs_inside(const ops::Slide& slide, int tap) {
  const auto outputs_before = [&](int64_t position) {
    const int64_t distance = std::max<int64_t>(position - slide.at(0, tap), 0);
    return static_cast<int>(std::min<int64_t>(ceil_div(distance, slide.stride), slide.output));
  };
  return IndexRange::from(outputs_before(0), slide.output, outputs_before(slide.input));
}

// The planes that each window spans are laid side by side as channels, which leaves an ordinary convolution.
Status lower_conv_3d(Lowering& to, const ops::Conv3D& op, const NodeView& node) {
  DEPUTY_REQUIRE(node[0].type == ElementType::float32, "no kernel for {}", node[0].type);
  const Shape in = node[0].shape, filter = node[1].shape;
  Layer layer = DEPUTY_TRY(layer_of(to, node, op.activation, filter[4]));
  const auto [z, plane] = DEPUTY_TRY(op.window(in, filter));
  DEPUTY_TRY(expect_bounded_padding(plane));
  const Shape stacked = DEPUTY_TRY(Shape::checked(std::array{in[0], z.output, in[2], in[3], z.taps, in[4]}));

  Value* planes = to.temporary(stacked.elements() * sizeof(float));
  bool is_begun = false;
  for (int tap = 0; tap < z.taps; ++tap) {
    const IndexRange inside = outputs_inside(z, tap);
    if (inside.size() == 0) continue;
    const Axes axes{{in[0], {dense_stride(in, 0), dense_stride(stacked, 0)}},
                    {inside.size(), {dense_stride(in, 1) * z.stride, dense_stride(stacked, 1)}},
                    {in[2] * in[3], {in[4], dense_stride(stacked, 3)}},
                    {in[4], {1, 1}}};
    const std::array offsets{z.at(inside.begin, tap) * dense_stride(in, 1),
                             inside.begin * dense_stride(stacked, 1) + ptrdiff_t{tap} * in[4]};
    Copy& copy = to.add<Copy>(to.input(node, 0), planes, sizeof(float), StridedCopy{axes, offsets});
    if (!std::exchange(is_begun, true) && meets_padding(z)) copy.padding = Padding{};
  }
  DEPUTY_REQUIRE(is_begun, "its window meets only padding");

  layer.batch = in[0] * z.output;
  layer.window = plane;
  layer.in_channels = z.taps * in[4];
  layer.weights.index = [filter, depth = layer.in_channels](int column, int k) {
    const int pixel = k / depth, tap = k % depth / filter[3], channel = k % filter[3];
    return tap * dense_stride(filter, 0) + pixel * dense_stride(filter, 2) + channel * dense_stride(filter, 3) + column;
  };
  to.add<Convolution>(layer, planes, to.output(node));
  return {};
}

template <class Op>
Status lower_transposed(Lowering& to, const Op& op, const NodeView& node) {
  const Shape out = node.output().shape;
  Layer layer = DEPUTY_TRY(layer_of(to, node, op.activation, out[3], Op::kImage, Op::kBias));
  DEPUTY_REQUIRE(!is_hybrid(layer, node), "no kernel for dynamic-range weights");
  DEPUTY_REQUIRE(op.stride_h <= 16 && op.stride_w <= 16, "its stride is above 16");
  const ops::Window forward = DEPUTY_TRY(op.window(node));
  layer.batch = out[0];
  layer.in_channels = node[1].shape[3];
  layer.weights.rescaling = rescaling_of(layer, node, op.bias_type);
  const size_t size = size_of(layer.out.format);
  const bool is_float = layer.in.format == Format::f32;
  for (const PhaseConvolution& phases : DEPUTY_TRY(split_into_phases(forward, node[1].shape, out, is_float))) {
    layer.window = phases.window;
    layer.out_channels = phases.shape[3];
    layer.weights.index = phases.weight_index;
    Value* by_phase = to.temporary(phases.shape.elements() * size);
    to.add<Convolution>(layer, to.input(node, Op::kImage), by_phase);
    for (const StridedCopy& copy : phases.copies) to.add<Copy>(by_phase, to.output(node), size, copy);
  }
  return {};
}

}  // namespace

void add_convolution_rules(Rules& rules) {
  rules.add<ops::Conv2D>(lower_conv_2d);
  rules.add<ops::Conv3D>(lower_conv_3d);
  rules.add<ops::DepthwiseConv2D>(lower_depthwise);
  rules.add<ops::TransposeConv>(lower_transposed<ops::TransposeConv>);
  rules.add<ops::TransposeConvBias>(lower_transposed<ops::TransposeConvBias>);
}

}  // namespace deputy::cpu
