#include "deputy/cpu/lowering/layer.h"

#include "deputy/graph/numbers.h"
#include "deputy/ops/matmul.h"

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

Result<bool> stores_channels_last(const NodeView& node) {
  if (!node.is<ops::BatchMatMul>()) return node.node().code == OpCode::depthwise_conv_2d;
  const ops::BatchMatMul op = DEPUTY_TRY(node.as<ops::BatchMatMul>());
  return !op.adj_y;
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
  if (is_byte(layer.in.format) || (is_hybrid(layer, node) && !node[1].quantization.blocks)) {
    const int reach = is_byte(layer.in.format) ? reach_of(layer.in.format, layer.in.zero_point) : 255;
    const int integer_bias = is_byte(layer.in.format) ? bias : kAbsent;
    DEPUTY_TRY(expect_narrow_sums(node, 1, integer_bias, channels, DEPUTY_TRY(stores_channels_last(node)), reach));
  }
  layer.weights = {node.node().inputs[1], node.has(bias) ? node.node().inputs[bias] : kAbsent, channels};
  if (to.options().exact && layer.out.format != Format::f32) {
    if (!is_byte(layer.in.format) || layer.in.format != layer.out.format) DEPUTY_TRY(to.allow_rounding(layer.out));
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

int reach_of(Format format, int zero_point) {
  const int lowest = format == Format::uint8 ? 0 : -128;
  return std::max(zero_point - lowest, lowest + 255 - zero_point);
}

Status expect_narrow_sums(const NodeView& node, int weights, int bias, int channels, bool has_channels_last,
                          int reach) {
  const Tensor& tensor = node[weights];
  const int64_t depth = tensor.shape.elements() / channels;
  const int64_t room = INT32_MAX - depth * 255 * reach;
  if (room > 0 && DEPUTY_TRY(is_bias_below(node, bias, room))) return {};

  // The quick bound holds for nearly all layers. For the rest, the actual weights give a tighter one.
  const Bytes bytes = DEPUTY_TRY(node.bytes(weights));
  const ops::Integers biases = bias != kAbsent && node.has(bias) ? DEPUTY_TRY(node.integers(bias)) : ops::Integers();
  const int zero_point = tensor.quantization.empty() ? 0 : tensor.quantization.zero_point();
  for (int channel = 0; channel < channels; ++channel) {
    int64_t magnitudes = 0;
    for (int64_t k = 0; k < depth; ++k) {
      const int64_t at = has_channels_last ? k * channels + channel : channel * depth + k;
      magnitudes += std::abs(small_integer(tensor.type, bytes, at) - zero_point);
    }
    const int64_t left = INT32_MAX - magnitudes * reach, start = biases.size() > 0 ? biases[channel] : 0;
    DEPUTY_REQUIRE(start >= -left && start <= left, "its sums could exceed 32 bits");
  }
  return {};
}

Result<bool> is_bias_below(const NodeView& node, int bias, int64_t limit) {
  const ops::Integers values = bias != kAbsent && node.has(bias) ? DEPUTY_TRY(node.integers(bias)) : ops::Integers();
  for (int i = 0; i < values.size(); ++i) {
    if (values[i] <= -limit || values[i] >= limit) return false;
  }
  return true;
}

}  // namespace deputy::cpu
