#include "deputy/cpu/lowering/layer.h"

namespace deputy::cpu {
namespace {

Status expect_kernel_for_weights(const Layer& layer, const NodeView& node, int image) {
  const Tensor& weights = node[1];
  const bool is_small = weights.type == ElementType::int4 || weights.type == ElementType::int2;
  const bool is_signed = is_small || weights.type == ElementType::int8;
  DEPUTY_REQUIRE(is_signed || (weights.type == node[image].type && layer.out.format != Format::int16 &&
                               layer.in.format != Format::int16),
                 "no kernel for {} weights from {} to {}", weights.type, node[image].type, node.output().type);
  if (weights.quantization.blocks || !is_signed) return {};
  const bool has_spare_bit = !is_small && is_byte(layer.out.format);
  DEPUTY_REQUIRE(has_spare_bit || weights.quantization.zero_point() == 0,
                 "no kernel for these weights with a zero point");
  return {};
}

}  // namespace

Result<Layer> layer_of(const Lowering& to, const NodeView& node, ops::Activation activation, int channels, int image,
                       int bias) {
  Layer layer{.out_channels = channels,
              .in = DEPUTY_TRY(encoding_of(node[image])),
              .out = DEPUTY_TRY(encoding_of(node.output()))};
  DEPUTY_REQUIRE(node.has_value(1) && (!node.has(bias) || node.has_value(bias)),
                 "its weights and bias must be constants");
  DEPUTY_TRY(expect_kernel_for_weights(layer, node, image));
  DEPUTY_REQUIRE(layer.in.format != Format::int16 || layer.out.format == Format::int16, "no kernel from int16 to {}",
                 node.output().type);
  if (layer.out.format == Format::int16) {
    const bool has_small_bias = DEPUTY_TRY(is_bias_below(node, bias, int64_t{1} << 46));
    DEPUTY_REQUIRE(has_small_bias && node[1].shape.elements() / channels < 1 << 24, "its sums could exceed 48 bits");
  }
  layer.weights = {node.node().inputs[1], node.has(bias) ? node.node().inputs[bias] : kAbsent, channels};
  if (to.options().exact && layer.out.format != Format::f32) {
    // The reference's sums have more than 32 bits, which the bias and the products together may not need.
    const int64_t room = INT32_MAX - node[1].shape.elements() / channels * 255 * 255;
    const bool sums_fit = room > 0 && DEPUTY_TRY(is_bias_below(node, bias, room));
    if (!is_byte(layer.in.format) || layer.in.format != layer.out.format || !sums_fit)
      DEPUTY_TRY(to.allow_rounding(layer.out));
    layer.weights.rescaling =
        node.node().code == OpCode::fully_connected ? Rescaling::exact_real : Rescaling::exact_fixed;
  }
  layer.clamp = layer.out.clamp(ops::bounds_of(activation));
  return layer;
}

bool is_hybrid(const Layer& layer, const NodeView& node) {
  return layer.in.format == Format::f32 && node[1].type != ElementType::float32 && layer.weights.block_size == 0;
}

Result<Value*> input_for(Lowering& to, Layer& layer, const NodeView& node, int64_t run_length, bool asymmetric) {
  Value* input = to.input(node, 0);
  if (!is_hybrid(layer, node)) return input;
  const Step& quantizer = to.quantizer_of(input, static_cast<int>(run_length), asymmetric);
  layer.in = {Format::int16};
  layer.input_scales = quantizer.side_output;
  return quantizer.output;
}

Result<bool> is_bias_below(const NodeView& node, int bias, int64_t limit) {
  const ops::Integers values = node.has(bias) ? DEPUTY_TRY(node.integers(bias)) : ops::Integers();
  for (int i = 0; i < values.size(); ++i) {
    if (values[i] <= -limit || values[i] >= limit) return false;
  }
  return true;
}

}  // namespace deputy::cpu
