// Rounding moves a channel's output by the sum of each weight's error times the mean of what that weight meets.
#include "deputy/ops/convolution.h"
#include "deputy/quantize/choose/job.h"
#include "deputy/quantize/choose/rules.h"

namespace deputy::quantize {
namespace {

// For each tap, the share of the outputs for which it meets the image and not its padding.
template <class Op>
Result<std::vector<double>> tap_shares(const ops::Operands& in) {
  DEPUTY_TRY(ops::expect_rank(in[0], 4, "input"));
  const auto [y, x] = DEPUTY_TRY(DEPUTY_TRY(ops::decode<Op>(in.node())).window(in));
  const auto share = [](const ops::Slide& slide, int tap) {
    double inside = 0;
    for (int o = 0; o < slide.output; ++o) inside += slide.inside(slide.at(o, tap)) ? 1 : 0;
    return inside / std::max(slide.output, 1);
  };
  std::vector<double> shares;
  for (int row = 0; row < y.taps; ++row) {
    for (int column = 0; column < x.taps; ++column) shares.push_back(share(y, row) * share(x, column));
  }
  return shares;
}

std::vector<double> shares_for(const ops::Operands& in) {
  const OpCode code = in.node().code;
  if (code == OpCode::fully_connected) return {1};
  double even = 1;
  if (code == OpCode::transpose_conv) {
    const auto op = ops::decode<ops::TransposeConv>(in.node());
    if (op.ok()) even /= std::max(1.0, static_cast<double>(op->stride_h) * op->stride_w);
  } else {
    const auto shares = code == OpCode::conv_2d ? tap_shares<ops::Conv2D>(in) : tap_shares<ops::DepthwiseConv2D>(in);
    const Shape& image = in[0].shape;
    if (shares.ok() && image[1] * image[2] > 1) return *shares;  // converters write 1 for a size that is open
  }
  return std::vector<double>(in[1].shape.elements(1, 3), even);
}

}  // namespace

std::vector<float> corrected_bias(const Job& job, const FloatGraph& graph, int node,
                                  const std::function<std::vector<float>()>& rounded_weights) {
  const ops::Operands in = graph.operands(node);
  const LayerLayout layout = *layout_of(graph, node);
  const int outputs = in[1].shape[layout.channel_axis];
  std::vector<float> bias(outputs);
  if (in.has(layout.bias)) std::ranges::copy(graph.reals(in.node().inputs[layout.bias]), bias.begin());
  const TensorStatistics* input = job.measured(graph, in.node().inputs[layout.input]);
  const std::vector<double> means =
      input != nullptr && job.specs.correct_biases ? input->channel_means() : std::vector<double>();
  const bool is_depthwise = layout.channel_axis != 0;
  const int depth = is_depthwise ? 1 : in[1].shape.back();
  const int groups = static_cast<int>(means.size()) / depth;
  const bool fits = groups > 0 && means.size() % depth == 0 && outputs % groups == 0;
  if (!fits || (in.node().code == OpCode::fully_connected && groups > 1)) return bias;

  const Reals exact = graph.reals(in.node().inputs[1]);
  const std::vector<float> rounded = rounded_weights();
  const std::vector<double> shares = shares_for(in);
  for (int o = 0; o < outputs; ++o) {
    const double* group_means = &means[static_cast<size_t>(o / (outputs / groups)) * depth];
    double shift = 0;
    for (size_t tap = 0; tap < shares.size(); ++tap) {
      const size_t first = is_depthwise ? tap * outputs + o : (o * shares.size() + tap) * depth;
      double sum = 0;
      for (int i = 0; i < depth; ++i) sum += (rounded[first + i] - exact[first + i]) * group_means[i];
      shift += sum * shares[tap];
    }
    bias[o] -= static_cast<float>(shift);
  }
  return bias;
}

}  // namespace deputy::quantize
