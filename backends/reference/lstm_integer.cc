// The LSTM cell with int8 activations and weights. Gates enter their activation in Q3 and leave it in Q0, in 16 bits.
#include "deputy/reference/lstm.h"

namespace deputy::reference {
namespace {

using ops::LstmLayer;
using enum LstmLayer::GateIndex;

constexpr int kGateIntegerBits = 3;
constexpr float kGateScale = 0x1p-12f;

int16_t saturating_add(int16_t a, int32_t b) { return saturate<int16_t>(int64_t{a} + b); }

// Layer normalization, with 10 more bits of fraction while it works.
void normalize(std::span<int16_t> values, std::span<const int16_t> factors, float factor_scale,
               std::span<const int32_t> bias) {
  constexpr int64_t kUnit = 1 << 10;
  const int64_t count = std::ssize(values);
  int64_t sum = 0;
  int64_t squares = 0;
  for (const int64_t value : values) {
    sum += value;
    squares += value * value;
  }
  const int64_t mean = sum * kUnit / count;
  auto variance = saturate<int32_t>((squares * (kUnit * kUnit / count) - mean * mean) / (kUnit * kUnit));
  if (variance < 1) variance = std::max(1, truncate_to<int32_t>(10000 * factor_scale));
  const Multiplier standardize = reciprocal_square_root(variance);
  Multiplier to_gate = Multiplier::of(factor_scale);
  to_gate.exponent += 15 - kGateIntegerBits;
  for (int i = 0; i < count; ++i) {
    const int64_t weighted = int64_t{standardize(saturate<int32_t>(kUnit * values[i] - mean))} * factors[i] + bias[i];
    values[i] = saturate<int16_t>(to_gate(saturate<int32_t>(times_power_of_two(weighted, -10))));
  }
}

class IntegerCell {
 public:
  IntegerCell(const LstmLayer& layer, const Call& call)
      : layer_(layer),
        call_(call),
        workspace_(call),
        gates_(layer, workspace_),
        hidden_values_(workspace_.take<int8_t>(layer.cells)),
        input_(call[0]),
        state_(call[layer.output_state]),
        hidden_(intermediate(LstmLayer::kHiddenIntermediate)),
        cell_bits_(ops::integer_bits_of(call[layer.cell_state], "cell state").value()),
        cell_clip_(truncate_to<int16_t>(layer.cell_clip / scale_of(layer.cell_state))),
        projection_clip_(truncate_to<int8_t>(layer.projection_clip / Affine(call.output()).scale)) {}

  void operator()(int batch, int64_t row) const {
    const auto x = input_row<int8_t>(call_, 0, row);
    const auto h = row_of(call_.state<int8_t>(layer_.output_state), batch, layer_.outputs);
    const auto c = row_of(call_.state<int16_t>(layer_.cell_state), batch, layer_.cells);
    for (int gate = layer_.first_gate(); gate < ops::LstmLayer::kOutputGate; ++gate) evaluate(gate, x, h, c);
    update_cell_state(layer_, gates_, cell_bits_, cell_clip_, c);
    evaluate(kOutputGate, x, h, c);
    if (layer_.projection == kAbsent) {
      write_hidden(c, hidden_.zero, h);
    } else {
      project(c, h);
    }
    emit(call_, layer_.sweep, row, h);
  }

 private:
  const Tensor& intermediate(int index) const { return call_.tensor_at(call_.node().intermediates[index]); }
  float scale_of(int input) const { return call_[input].quantization.scale(); }

  // Each term is rescaled and saturates on its own. The factors are rounded to float, which is part of the result.
  void evaluate(int index, std::span<const int8_t> x, std::span<const int8_t> h, std::span<const int16_t> c) const {
    const LstmLayer::Gate& gate = layer_.gates[index];
    const bool has_norm = gate.norm != kAbsent;
    const float scale = has_norm ? Affine(intermediate(index)).scale : kGateScale;
    const Multiplier from_input = Multiplier::of(scale_of(gate.input_weights) * input_.scale / scale);
    const Multiplier from_state = Multiplier::of(scale_of(gate.recurrent_weights) * state_.scale / scale);
    const auto sums = gates_[index];
    const auto bias = call_.read<int32_t>(gate.bias);
    for (int i = 0; i < layer_.cells; ++i) {
      const int64_t direct = integer_dot(input_row<int8_t>(call_, gate.input_weights, i), x, input_.zero);
      const int64_t recurrent = integer_dot(input_row<int8_t>(call_, gate.recurrent_weights, i), h, state_.zero);
      sums[i] = saturating_add(saturate<int16_t>(from_input(direct + (has_norm ? 0 : bias[i]))), from_state(recurrent));
    }
    if (gate.peephole != kAbsent) {
      const Multiplier from_cell = Multiplier::of(std::ldexp(scale_of(gate.peephole), cell_bits_ - 15) / scale);
      const auto peephole = call_.read<int16_t>(gate.peephole);
      for (int i = 0; i < layer_.cells; ++i) sums[i] = saturating_add(sums[i], from_cell(peephole[i] * c[i]));
    }
    if (has_norm) normalize(sums, call_.read<int16_t>(gate.norm), scale_of(gate.norm), bias);
    for (int16_t& sum : sums) sum = index == kCellGate ? fixed_tanh(sum, kGateIntegerBits) : fixed_sigmoid(sum);
  }

  // The output gate times tanh(c).
  void write_hidden(std::span<const int16_t> c, int32_t zero, std::span<int8_t> hidden) const {
    const Multiplier rescale = Multiplier::of(0x1p-30f / hidden_.scale);
    for (int i = 0; i < layer_.cells; ++i) {
      hidden[i] = saturate<int8_t>(int64_t{rescale(gates_[kOutputGate][i] * fixed_tanh(c[i], cell_bits_))} + zero);
    }
  }

  // With a projection, the format stores the hidden values' zero point negated.
  void project(std::span<const int16_t> c, std::span<int8_t> h) const {
    const int32_t zero = -hidden_.zero;
    write_hidden(c, zero, hidden_values_);
    const Multiplier rescale = Multiplier::of(scale_of(layer_.projection) * hidden_.scale / state_.scale);
    for (int i = 0; i < layer_.outputs; ++i) {
      int64_t sum = integer_dot(input_row<int8_t>(call_, layer_.projection, i), hidden_values_, zero);
      if (layer_.projection_bias != kAbsent) sum += call_.read<int32_t>(layer_.projection_bias)[i];
      h[i] = clip(saturate<int8_t>(int64_t{rescale(sum)} + state_.zero), projection_clip_);
    }
  }

  const LstmLayer& layer_;
  const Call& call_;
  Workspace workspace_;
  Gates<int16_t> gates_;
  std::span<int8_t> hidden_values_;
  Affine input_;
  Affine state_;
  Affine hidden_;
  int cell_bits_;
  int16_t cell_clip_;
  int8_t projection_clip_;
};

}  // namespace

void update_cell_state(const LstmLayer& layer, const Gates<int16_t>& gates, int cell_bits, int16_t limit,
                       std::span<int16_t> c) {
  for (int i = 0; i < layer.cells; ++i) {
    const int forget = gates[kForgetGate][i];
    const int input_gate = layer.is_coupled() ? INT16_MAX - forget : gates[kInputGate][i];
    const int kept = times_power_of_two(forget * c[i], -15);
    const int added = times_power_of_two(input_gate * gates[kCellGate][i], -15 - cell_bits);
    c[i] = clip(saturate<int16_t>(kept + added), limit);
  }
}

size_t integer_lstm_workspace_size(const LstmLayer& layer) {
  return Gates<int16_t>::workspace_size(layer) + Workspace::size_of<int8_t>(layer.cells);
}

void run_integer_lstm(const LstmLayer& layer, const Call& call) {
  for_each_step(layer.sweep, IntegerCell(layer, call));
}

}  // namespace deputy::reference
