// Operators that carry state. Their integer forms give the reference's bits, so they are claimed with exact=true too.
// For that, each factor is worked out in the precision in which TFLite does it.
#include <cmath>

#include "deputy/cpu/lowering/layer.h"
#include "deputy/cpu/steps/lstm.h"
#include "deputy/cpu/steps/map.h"
#include "deputy/cpu/steps/svdf.h"
#include "deputy/ops/lstm.h"
#include "deputy/ops/rnn.h"

namespace deputy::cpu {
namespace {

using ops::LstmLayer;

float scale_of(const NodeView& node, int input) { return node[input].quantization.scale(); }

int zero_point_of(const NodeView& node, int input) {
  return node[input].type == ElementType::int8 ? node[input].quantization.zero_point() : 0;
}

Value* optional_input(Lowering& to, const NodeView& node, int input) {
  return input != kAbsent && node.has(input) ? to.input(node, input) : nullptr;
}

Result<Matrix> matrix_of(const NodeView& node, const std::vector<int>& inputs, int input_zero_point) {
  std::vector<int> tensors;
  for (const int input : inputs) {
    DEPUTY_REQUIRE(node.has_value(input), "its matrices must be constants");
    DEPUTY_REQUIRE(node[input].type == node[0].type, "no kernel for dynamic-range weights");
    DEPUTY_REQUIRE(node[input].shape.rank() == 2, "no kernel for diagonal matrices");
    DEPUTY_REQUIRE(node[input].shape[0] < 1 << 28 && node[input].shape[1] > 0, "a matrix is empty or too large");
    tensors.push_back(node.node().inputs[input]);
  }
  return Matrix(std::move(tensors), input_zero_point);
}

// A bias that comes at run time could be anything.
Status expect_narrow_products(const NodeView& node, int matrix, int bias = kAbsent) {
  if (node[matrix].type != ElementType::int8) return {};
  DEPUTY_REQUIRE(bias == kAbsent || node.has_value(bias), "its biases must be constants");
  return expect_narrow_sums(node, matrix, bias, node[matrix].shape[0], false, 255);
}

Status expect_known_activation(ops::Activation activation) {
  DEPUTY_REQUIRE(activation != ops::Activation::sign_bit, "no kernel for the activation SIGN_BIT");
  return {};
}

// A limit of 0 is none. `whole` is what the format can hold.
Clamp clip_to(float limit, Clamp whole) {
  limit = std::min(limit, whole.max);
  return limit > 0 ? Clamp{-limit, limit} : whole;
}

LstmCell::Gate integer_gate(const NodeView& node, const LstmLayer& layer, int index, int cell_bits) {
  const LstmLayer::Gate& gate = layer.gates[index];
  const bool has_norm = gate.norm != kAbsent;
  const float scale = has_norm ? node.tensor_at(node.node().intermediates[index]).quantization.scale() : 0x1p-12f;
  LstmCell::Gate factors{.from_input = FixedFactor::of(scale_of(node, gate.input_weights) * scale_of(node, 0) / scale),
                         .from_state = FixedFactor::of(scale_of(node, gate.recurrent_weights) *
                                                       scale_of(node, layer.output_state) / scale)};
  if (gate.peephole != kAbsent) {
    factors.from_peephole = FixedFactor::of(std::ldexp(scale_of(node, gate.peephole), cell_bits - 15) / scale);
  }
  if (has_norm) {
    const float norm_scale = scale_of(node, gate.norm);
    factors.from_norm = FixedFactor::of(0x1p12 * norm_scale);
    factors.fallback_variance = static_cast<int32_t>(std::clamp<double>(10000 * norm_scale, 1, INT32_MAX));
  }
  return factors;
}

Status add_integer_factors(const NodeView& node, const LstmLayer& layer, Lstm::Spec& spec) {
  const Quantization& hidden = node.tensor_at(node.node().intermediates[LstmLayer::kHiddenIntermediate]).quantization;
  DEPUTY_REQUIRE(std::abs(hidden.zero_point()) <= 255, "its hidden values' zero point is too large");
  LstmCell& cell = spec.cell;
  cell.cell_integer_bits = DEPUTY_TRY(ops::integer_bits_of(node[layer.cell_state], "cell state"));
  cell.cell_clip = clip_to(std::trunc(layer.cell_clip / scale_of(node, layer.cell_state)), {INT16_MIN, INT16_MAX});
  cell.to_hidden = FixedFactor::of(0x1p-30f / hidden.scale());
  cell.hidden_zero_point = hidden.zero_point();
  for (int g = layer.first_gate(); g < 4; ++g) cell.gates[g] = integer_gate(node, layer, g, cell.cell_integer_bits);
  if (layer.projection == kAbsent) return {};

  cell.hidden_zero_point = -cell.hidden_zero_point;  // which is how the format stores it with a projection
  spec.projected = {
      FixedFactor::of(scale_of(node, layer.projection) * hidden.scale() / scale_of(node, layer.output_state)),
      zero_point_of(node, layer.output_state),
      clip_to(std::trunc(layer.projection_clip / node.output().quantization.scale()), {INT8_MIN, INT8_MAX})};
  return {};
}

Status add_matrices(const NodeView& node, const LstmLayer& layer, Lstm::Spec& spec) {
  const auto stacked = [&](int LstmLayer::Gate::*weights, int operand) {
    std::vector<int> inputs;
    for (int g = layer.first_gate(); g < 4; ++g) inputs.push_back(layer.gates[g].*weights);
    return matrix_of(node, inputs, zero_point_of(node, operand));
  };
  spec.input_weights = DEPUTY_TRY(stacked(&LstmLayer::Gate::input_weights, layer.sweep.input));
  spec.recurrent_weights = DEPUTY_TRY(stacked(&LstmLayer::Gate::recurrent_weights, layer.output_state));
  if (layer.sweep.aux_input != kAbsent) {
    spec.aux_weights = DEPUTY_TRY(stacked(&LstmLayer::Gate::aux_weights, layer.sweep.aux_input));
  }
  if (layer.projection != kAbsent) {
    spec.projection = DEPUTY_TRY(matrix_of(node, {layer.projection}, spec.cell.hidden_zero_point));
    DEPUTY_TRY(expect_narrow_products(node, layer.projection, layer.projection_bias));
  }
  for (int g = layer.first_gate(); g < 4; ++g) {
    const LstmLayer::Gate& gate = layer.gates[g];
    DEPUTY_TRY(expect_narrow_products(node, gate.input_weights, gate.norm == kAbsent ? gate.bias : kAbsent));
    DEPUTY_TRY(expect_narrow_products(node, gate.recurrent_weights));
  }
  return {};
}

Status lower_lstm(Lowering& to, const NodeView& node, const LstmLayer& layer) {
  DEPUTY_REQUIRE(!layer.has_byte_products, "no kernel for the form with 12 intermediates");
  const ops::Sweep& sweep = layer.sweep;
  const bool is_float = node[0].type == ElementType::float32;
  Lstm::Spec spec{.format = is_float ? Format::f32 : Format::int8,
                  .sweep = sweep,
                  .outputs = layer.outputs,
                  .out_width = node.output(sweep.output).shape.back(),
                  .cell = {.cells = layer.cells, .is_coupled = layer.is_coupled()}};
  if (is_float) {
    DEPUTY_TRY(expect_known_activation(layer.activation));
    spec.cell.uses_tanh = layer.activation == ops::Activation::tanh;
    spec.cell.activation = Encoding().clamp(ops::bounds_of(layer.activation));
    spec.cell.cell_clip = clip_to(layer.cell_clip, Encoding().clamp());
    spec.projected.clamp = clip_to(layer.projection_clip, Encoding().clamp());
  } else {
    DEPUTY_TRY(add_integer_factors(node, layer, spec));
  }
  DEPUTY_TRY(add_matrices(node, layer, spec));

  for (int g = layer.first_gate(); g < 4; ++g) {
    const LstmLayer::Gate& gate = layer.gates[g];
    DEPUTY_REQUIRE(!is_float || gate.peephole == kAbsent || node[gate.peephole].type == ElementType::float32,
                   "no kernel for dynamic-range weights");
    spec.gates[g] = {optional_input(to, node, gate.peephole), optional_input(to, node, gate.norm),
                     to.input(node, gate.bias)};
  }
  spec.input = to.input(node, sweep.input);
  spec.aux_input = optional_input(to, node, sweep.aux_input);
  spec.projection_bias = optional_input(to, node, layer.projection_bias);
  spec.output_state = to.variable(node, layer.output_state);
  spec.cell_state = to.variable(node, layer.cell_state);
  to.add<Lstm>(std::move(spec), to.output(node, sweep.output));
  return {};
}

Status lower_svdf(Lowering& to, const ops::Svdf& op, const NodeView& node) {
  using enum ops::Svdf::Input;
  const bool is_float = node[kInput].type == ElementType::float32;
  DEPUTY_TRY(expect_known_activation(op.activation));
  DEPUTY_REQUIRE(!is_float || node[kTimeWeights].type == ElementType::float32, "no kernel for dynamic-range weights");
  Svdf::Spec spec{.format = is_float ? Format::f32 : Format::int8,
                  .batches = node.output().shape[0],
                  .units = node.output().shape[1],
                  .filters = node[kTimeWeights].shape[0],
                  .memory = node[kTimeWeights].shape[1],
                  .input = to.input(node, kInput),
                  .time_weights = to.input(node, kTimeWeights),
                  .bias = optional_input(to, node, kBias),
                  .state = to.variable(node, kState)};
  spec.feature_weights = DEPUTY_TRY(matrix_of(node, {kFeatureWeights}, zero_point_of(node, kInput)));
  DEPUTY_TRY(expect_narrow_products(node, kFeatureWeights));
  if (!is_float) {
    const Quantization& out = node.output().quantization;
    const double state = scale_of(node, kState);
    spec.to_state = {FixedFactor::of(double{scale_of(node, kInput)} * scale_of(node, kFeatureWeights) / state),
                     0,
                     {INT16_MIN, INT16_MAX}};
    spec.to_output = {
        FixedFactor::of(state * scale_of(node, kTimeWeights) / out.scale()), out.zero_point(), {INT8_MIN, INT8_MAX}};
  }
  const bool activates = is_float && op.activation != ops::Activation::none;
  Value* sums = activates ? to.temporary(node.output().byte_size()) : to.output(node);
  to.add<Svdf>(std::move(spec), sums);
  if (activates) {
    const Function function = op.activation == ops::Activation::tanh ? Function::tanh : Function::identity;
    to.add<Map>(Formula(function, {}, {}, {}, ops::bounds_of(op.activation)), sums, to.output(node));
  }
  return {};
}

}  // namespace

void add_recurrent_rules(Rules& rules) {
  rules.add<ops::Lstm>([](Lowering& to, const ops::Lstm& op, const NodeView& node) -> Status {
    DEPUTY_REQUIRE(op.kernel == ops::Lstm::Kernel::full, "no kernel for the basic cell");
    return lower_lstm(to, node, DEPUTY_TRY(op.layer(node)));
  });
  rules.add<ops::UnidirectionalSequenceLstm>([](Lowering& to, const auto& op, const NodeView& node) -> Status {
    return lower_lstm(to, node, DEPUTY_TRY(op.layer(node)));
  });
  rules.add<ops::BidirectionalSequenceLstm>([](Lowering& to, const auto& op, const NodeView& node) -> Status {
    const std::array<LstmLayer, 2> layers = DEPUTY_TRY(op.layers(node));
    for (const LstmLayer& layer : layers) DEPUTY_TRY(lower_lstm(to, node, layer));
    return {};
  });
  rules.add<ops::Svdf>(lower_svdf);
}

}  // namespace deputy::cpu
