#include "deputy/quantize/write/layer.h"

#include <cmath>

#include "deputy/quantize/choose/rules.h"
#include "deputy/quantize/choose/scales.h"

namespace deputy::quantize {
namespace {

// XNNPACK refuses to scale a sum by less than 2^-32. Such weights move no output by a step anyway.
constexpr double kLeastMultiplier = 0x1p-31;

Encoding unsigned_weights(const Rewrite& rewrite, int tensor, const WeightRounding& how) {
  const Specs& specs = rewrite.job.specs;
  const double least = std::ranges::max(how.least_scales);
  const auto trained = rewrite.job.source.trained_weights.find({rewrite.source.index, tensor});
  if (trained != rewrite.job.source.trained_weights.end()) {
    const Grid grid = trained_grid(trained->second, specs, ElementType::uint8);
    if (grid.scale >= least)
      return {ElementType::uint8, Quantization::per_tensor(static_cast<float>(grid.scale), grid.zero)};
  }
  Encoding encoding =
      encoding_for(rewrite.job.ranges_of(rewrite.source, tensor).seen, ElementType::uint8, specs.legacy_float_scale);
  encoding.quantization.scales[0] = static_cast<float>(std::max(encoding.scale(), least));
  return encoding;
}

void note_overflow(Rewrite& rewrite, int index, const Encoding& natural, const std::vector<double>& least_scales) {
  size_t overflows = 0;
  for (int c = 0; c < std::ssize(least_scales); ++c)
    overflows += least_scales[c] > natural.quantization.scale(c) ? 1 : 0;
  if (overflows == 0) return;
  const bool repairs = rewrite.job.specs.repair_collapses;
  rewrite.findings.push_back({Place{rewrite.source.index, index}, "bias_overflow",
                              format("{}: in {} the weights are so small that the bias would overflow; {}",
                                     rewrite.source.label(index), count_of(overflows, "channel"),
                                     repairs ? "they now have a larger scale" : "repair_collapses would repair that"),
                              repairs});
}

}  // namespace

WeightRounding rounding_for(const Rewrite& rewrite, int tensor, std::optional<int> axis) {
  const Specs& specs = rewrite.job.specs;
  WeightRounding how{.axis = specs.disable_per_channel ? std::nullopt : axis, .legacy = specs.legacy_float_scale};
  const auto trained = rewrite.job.source.trained_weights.find({rewrite.source.index, tensor});
  if (trained == rewrite.job.source.trained_weights.end()) return how;
  const ops::FakeQuant& op = trained->second;
  const Grid grid({op.min, op.max}, std::clamp(op.num_bits, 2, 16), op.narrow_range);
  how.axis.reset();
  how.reach = grid.range.reach();
  if (specs.use_fake_quant_num_bits)
    how.levels = static_cast<int>(std::min(127.0, std::round(*how.reach / grid.scale)));
  return how;
}

double least_weight_scale(double bias, double input_scale, ElementType bias_type) {
  // LiteRT sums int16 products in 48 bits.
  return std::abs(bias) / (input_scale * (bias_type == ElementType::int64 ? 0x1p38 : 0x1p30));
}

Status quantize_layer(Rewrite& rewrite, int index, Node& node) {
  const FloatGraph& source = rewrite.source;
  const Specs& specs = rewrite.job.specs;
  const LayerLayout layout = *layout_of(source, index);
  const Encoding input = Encoding::of(rewrite.graph.tensors[node.inputs[layout.input]]);
  const Encoding output = Encoding::of(rewrite.graph.tensors[node.outputs[0]]);
  const int tensor = node.inputs[1];
  const Tensor& weights = source.tensor(tensor);
  const int channels = weights.shape[layout.channel_axis];
  node.inputs.resize(layout.bias + 1, kAbsent);
  const int old_bias = node.inputs[layout.bias];

  const bool is_wide = input.type == ElementType::int16;
  const bool may_choose = is_wide && node.code != OpCode::depthwise_conv_2d;
  const ElementType bias_type =
      is_wide && !(may_choose && specs.bias_type == ElementType::int32) ? ElementType::int64 : ElementType::int32;
  if (is_wide && bias_type == ElementType::int32)
    set_attribute(node, ops::find_definition(node)->id.table, "quantized_bias_type", static_cast<int>(bias_type));

  WeightRounding how = rounding_for(rewrite, tensor, layout.channel_axis);
  const auto encode = [&] {
    return input.type == ElementType::uint8 ? unsigned_weights(rewrite, tensor, how)
                                            : encoding_for(source.reals(tensor), weights.shape, how);
  };
  how.least_scales.assign(channels, kLeastMultiplier * output.scale() / input.scale());
  Encoding encoding = encode();
  if (old_bias != kAbsent) {
    std::vector<double> for_bias;
    for (const float bias : source.reals(old_bias))
      for_bias.push_back(least_weight_scale(bias, input.scale(), bias_type));
    note_overflow(rewrite, index, encoding, for_bias);
    if (specs.repair_collapses) {
      std::ranges::transform(for_bias, how.least_scales, how.least_scales.begin(),
                             [](double a, double b) { return std::max(a, b); });
      encoding = encode();
    }
  }
  node.inputs[1] = DEPUTY_TRY(rewrite.add_rounded(weights.name, weights.shape, encoding, source.reals(tensor)));

  const std::vector<float> bias = corrected_bias(rewrite.job, source, index, [&] {
    const Tensor& rounded = rewrite.graph.tensors[node.inputs[1]];
    return real_values(rewrite.graph, rounded, rounded.shape, *rounded.data);
  });
  Encoding sums{bias_type, {.zero_points = std::vector<int32_t>(encoding.quantization.scales.size())}};
  for (const float scale : encoding.quantization.scales)
    sums.quantization.scales.push_back(static_cast<float>(input.scale() * scale));
  const std::string name = old_bias != kAbsent ? source.tensor(old_bias).name : weights.name + "_bias";
  node.inputs[layout.bias] = DEPUTY_TRY(rewrite.add_rounded(name, {channels}, sums, bias));
  return {};
}

}  // namespace deputy::quantize
