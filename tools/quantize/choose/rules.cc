#include "deputy/quantize/choose/rules.h"

#include "deputy/base/immortal.h"
#include "deputy/ops/work.h"

namespace deputy::quantize {
namespace {

using enum OpCode;

struct Row {
  Rule rule;
  std::vector<OpCode> codes;
};

// tests/peer/test_quantize_operators.py has LiteRT run each entry.
const std::vector<Row>& rows() {
  constexpr bool yes = true, no = false;
  return immortal([] {
    return std::vector<Row>{
        // kind, uint8, int16
        {{Kind::weighted, yes, yes}, {conv_2d, depthwise_conv_2d, fully_connected, transpose_conv}},
        {{Kind::recurrent, no, no}, {lstm, unidirectional_sequence_lstm}},
        {{Kind::own_scales, yes, yes}, {add, div, fake_quant, leaky_relu, mean, mul, relu, relu6, sub, sum}},
        {{Kind::own_scales, yes, no}, {gelu, hard_swish, prelu, relu_0_to_1, relu_n1_to_1}},
        {{Kind::own_scales, no, yes}, {abs, batch_matmul, exp, log, rsqrt, sqrt}},
        {{Kind::own_scales, no, no}, {elu, squared_difference}},
        {{Kind::fixed_output_scale, yes, yes}, {logistic, softmax, tanh}},
        {{Kind::fixed_output_scale, yes, no}, {l2_normalization, log_softmax}},
        {{Kind::shared_scale, yes, yes},
         {average_pool_2d,
          batch_to_space_nd,
          broadcast_to,
          concatenation,
          expand_dims,
          gather,
          gather_nd,
          max_pool_2d,
          maximum,
          minimum,
          mirror_pad,
          pack,
          pad,
          padv2,
          reduce_max,
          reduce_min,
          reshape,
          resize_bilinear,
          resize_nearest_neighbor,
          reverse_v2,
          select,
          select_v2,
          slice,
          space_to_batch_nd,
          split,
          split_v,
          squeeze,
          strided_slice,
          topk_v2,
          transpose,
          unpack}},
        {{Kind::shared_scale, yes, no}, {depth_to_space, space_to_depth, tile}},
        {{Kind::shared_scale, no, yes}, {dynamic_update_slice}},
        {{Kind::shared_scale, no, no}, {embedding_lookup}},
        {{Kind::no_float_output, yes, yes}, {rank, shape}},
        {{Kind::no_float_output, yes, no}, {arg_max, arg_min}},
    };
  });
}

bool is_among(OpCode code, std::initializer_list<OpCode> codes) { return std::ranges::count(codes, code) > 0; }

bool is_recurrent(OpCode code) {
  return is_among(code, {lstm, unidirectional_sequence_lstm, bidirectional_sequence_lstm, rnn,
                         unidirectional_sequence_rnn, bidirectional_sequence_rnn, svdf});
}

// Counts the batch axes that are, or may become, longer than 1. With several, LiteRT's dynamic-range product mixes up
// the rows' scales.
int batch_axes(const Tensor& matrices) {
  int count = 0;
  for (int axis = 0; axis < matrices.shape.rank() - 2; ++axis) {
    const bool is_open = axis < std::ssize(matrices.signature) && matrices.signature[axis] < 0;
    count += matrices.shape[axis] > 1 || is_open ? 1 : 0;
  }
  return count;
}

Weights recurrent_weights(const ops::Operands& in) {
  constexpr int kLastPeephole = 11, kProjection = 16;
  const OpCode code = in.node().code;
  const bool is_lstm = is_among(code, {lstm, unidirectional_sequence_lstm}) && in.size() > kProjection;
  Weights weights{.has_dynamic_form = is_lstm || is_among(code, {rnn, unidirectional_sequence_rnn, svdf})};
  for (int i = 1; i < in.size(); ++i) {
    if (!in.has(i) || in[i].is_variable) continue;
    const bool is_weights = is_lstm ? i <= kLastPeephole || i == kProjection : in[i].shape.rank() == 2;
    if (is_weights && (weights.has_dynamic_form || in.has_value(i))) weights.inputs.push_back(i);
  }
  return weights;
}

}  // namespace

std::optional<Rule> rule_for(OpCode code) {
  for (const Row& row : rows()) {
    if (std::ranges::count(row.codes, code) > 0) return row.rule;
  }
  return {};
}

std::string_view caveat_for(OpCode code, ElementType type) {
  if (code == sum && type != ElementType::uint8) return "LiteRT's reference kernel misreads a signed SUM";
  return code == div ? "LiteRT's quantized DIV is wrong for quotients near 0" : "";
}

bool only_carries(OpCode code) {
  return is_among(code, {if_, while_, call_once, stablehlo_case, stablehlo_composite, read_variable, assign_variable});
}

bool cuts(OpCode code) { return is_among(code, {gather, gather_nd, slice, split, split_v, strided_slice, unpack}); }

Encoding fixed_output(OpCode code, ElementType type) {
  const auto lowest = static_cast<int32_t>(levels_of(type).min);
  const auto with = [&](float scale, int32_t zero) { return Encoding{type, Quantization::per_tensor(scale, zero)}; };
  if (type == ElementType::int16) return with(0x1p-15F, 0);
  if (code == log_softmax) return with(0x1p-4F, lowest + 255);
  return code == tanh || code == l2_normalization ? with(0x1p-7F, lowest + 128) : with(0x1p-8F, lowest);
}

Range domain_of(OpCode code, int bits) {
  const double saturated = bits * 0.75;  // e^-x is then under a step
  switch (code) {
    case relu: return {0, Range::kEndless};
    case relu6: return {0, 6};
    case relu_0_to_1: return {0, 1};
    case relu_n1_to_1: return {-1, 1};
    case hard_swish: return {-3, Range::kEndless};
    case gelu: return {-5, Range::kEndless};
    case logistic: return {-saturated, saturated};
    case tanh: return {-saturated / 2, saturated / 2};
    default: return Range::all();
  }
}

std::optional<LayerLayout> layout_of(const FloatGraph& graph, int node) {
  const ops::Operands in = graph.operands(node);
  const OpCode code = in.node().code;
  if (const auto rule = rule_for(code); !rule || rule->kind != Kind::weighted) return {};
  const LayerLayout layout =
      code == transpose_conv ? LayerLayout{2, 3} : LayerLayout{0, 2, code == depthwise_conv_2d ? 3 : 0};
  if (!in.has(layout.input) || !in.has(1) || in[1].shape.rank() != (code == fully_connected ? 2 : 4)) return {};
  const bool bias_fits = !in.has(layout.bias) || in[layout.bias].shape.elements() == in[1].shape[layout.channel_axis];
  return bias_fits && in[1].shape.elements() > 0 ? std::optional(layout) : std::nullopt;
}

Weights weights_of(const FloatGraph& graph, int node) {
  const ops::Operands in = graph.operands(node);
  const OpCode code = in.node().code;
  if (const auto layout = layout_of(graph, node))
    return {{1}, layout->channel_axis, code != transpose_conv, code == fully_connected};
  if (is_recurrent(code)) return recurrent_weights(in);
  switch (code) {
    case batch_matmul: return in.has_value(1) ? Weights{{1}, {}, batch_axes(in[0]) <= 1} : Weights();
    case embedding_lookup: return in[1].shape.rank() > 1 ? Weights{{1}, 0, true, in[1].shape.rank() == 2} : Weights();
    case gather: return in.has_value(0) && in[0].shape.rank() > 1 ? Weights{{0}, 0} : Weights();
    case conv_3d: return in[1].shape.rank() == 5 ? Weights{{1}, 4} : Weights();
    case conv_3d_transpose: return in[1].shape.rank() == 5 ? Weights{{1}, 3} : Weights();
    default: return {};
  }
}

int64_t multiply_adds(const FloatGraph& graph, int node) {
  const ops::Operands in = graph.operands(node);
  const OpCode code = in.node().code;
  int64_t count = ops::multiply_adds(in);
  for (const int input : is_recurrent(code) ? recurrent_weights(in).inputs : std::vector<int>())
    count += in[0].shape.elements(0, std::max(in[0].shape.rank() - 1, 0)) * in[input].shape.elements();
  return count;
}

}  // namespace deputy::quantize
