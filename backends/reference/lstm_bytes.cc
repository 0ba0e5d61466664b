// The integer LSTM cell that rounds each of a gate's two products to int8. Its norms and activations work in float,
// from Q3 to Q0 in 16 bits. The order of their roundings is part of the result.
#include "deputy/reference/lstm.h"

namespace deputy::reference {
namespace {

using ops::LstmLayer;
using enum LstmLayer::GateIndex;

constexpr float kGateStep = 0x1p-12f;
constexpr float kFractionScale = 0x1p-15f;

int16_t to_fraction(float value) { return truncate_to<int16_t>(value / kFractionScale); }

// The bias has 10 more bits of fraction than the factors.
void normalize_in_floats(std::span<int16_t> values, std::span<const int16_t> factors, float factor_scale,
                         std::span<const int32_t> bias) {
  const auto count = static_cast<float>(values.size());
  float sum = 0;
  float squares = 0;
  for (const float value : values) {
    sum += value;
    squares += value * value;
  }
  const float mean = sum / count;
  const float variance = squares / count - mean * mean;
  const float standardize = 1 / std::sqrt(variance > 0 ? variance : 1e-8f);
  for (size_t i = 0; i < values.size(); ++i) {
    const float standard = (static_cast<float>(values[i]) - mean) * standardize;
    const float weighted = standard * static_cast<float>(factors[i]) * factor_scale +
                           static_cast<float>(bias[i]) * (0x1p-10f * factor_scale);
    values[i] = saturate<int16_t>(nearest(weighted / kGateStep));
  }
}

class ByteCell {
 public:
  ByteCell(const LstmLayer& layer, const Call& call)
      : layer_(layer),
        call_(call),
        workspace_(call),
        gates_(layer, workspace_),
        state_(call[layer.output_state]),
        cell_clip_(layer.cell_clip < 1 ? to_fraction(layer.cell_clip) : int16_t{0}),
        projection_clip_(truncate_to<int8_t>(layer.projection_clip / Affine(call.output()).scale)) {}

  void operator()(int batch, int64_t row) const {
    const auto h = row_of(call_.state<int8_t>(layer_.output_state), batch, layer_.outputs);
    const auto c = row_of(call_.state<int16_t>(layer_.cell_state), batch, layer_.cells);
    for (const int gate : {kForgetGate, kCellGate, kOutputGate}) evaluate(gate, input_row<int8_t>(call_, 0, row), h);
    update_cell_state(layer_, gates_, 0, cell_clip_, c);
    const auto hidden = gates_[kInputGate];  // which coupled gates leave unused
    for (int i = 0; i < layer_.cells; ++i) {
      const int16_t cell_tanh = to_fraction(std::tanh(static_cast<float>(c[i]) * kFractionScale));
      hidden[i] = saturate<int16_t>(times_power_of_two(gates_[kOutputGate][i] * cell_tanh, -15));
    }
    project(hidden, h);
    emit(call_, layer_.sweep, row, h);
  }

 private:
  float scale_of(int input) const { return call_[input].quantization.scale(); }

  Affine intermediate(int gate, LstmLayer::ByteIntermediate which) const {
    return Affine(call_.tensor_at(call_.node().intermediates[gate * LstmLayer::kIntermediatesPerGate + which]));
  }

  // sums += weights x, by way of an int8 that is quantized as `product`.
  void accumulate(int weights, std::span<const int8_t> x, Affine input, Affine product, float sum_scale,
                  std::span<int16_t> sums) const {
    const Multiplier to_product = Multiplier::of(scale_of(weights) * input.scale / product.scale);
    const Multiplier to_sum = Multiplier::of(product.scale / sum_scale);
    for (int i = 0; i < layer_.cells; ++i) {
      const int64_t steps = to_product(integer_dot(input_row<int8_t>(call_, weights, i), x, input.zero));
      const int64_t stored = saturate<int8_t>(steps + product.zero);
      sums[i] = saturate<int16_t>(int64_t{sums[i]} + to_sum(saturate<int32_t>(stored - product.zero)));
    }
  }

  void evaluate(int index, std::span<const int8_t> x, std::span<const int8_t> h) const {
    const LstmLayer::Gate& gate = layer_.gates[index];
    const auto sums = gates_[index];
    const float scale = intermediate(index, LstmLayer::kSum).scale;
    std::ranges::fill(sums, 0);
    accumulate(gate.input_weights, x, Affine(call_[0]), intermediate(index, LstmLayer::kInputProduct), scale, sums);
    accumulate(gate.recurrent_weights, h, state_, intermediate(index, LstmLayer::kRecurrentProduct), scale, sums);
    normalize_in_floats(sums, call_.read<int16_t>(gate.norm), scale_of(gate.norm), call_.read<int32_t>(gate.bias));
    for (int16_t& sum : sums) {
      const float real = static_cast<float>(sum) * kGateStep;
      sum = to_fraction(index == kCellGate ? std::tanh(real) : sigmoid(real));
    }
  }

  void project(std::span<const int16_t> hidden, std::span<int8_t> h) const {
    const Multiplier rescale = Multiplier::of(scale_of(layer_.projection) * kFractionScale / state_.scale);
    for (int i = 0; i < layer_.outputs; ++i) {
      const auto weights = input_row<int8_t>(call_, layer_.projection, i);
      int64_t sum = layer_.projection_bias == kAbsent ? 0 : call_.read<int32_t>(layer_.projection_bias)[i];
      for (int k = 0; k < layer_.cells; ++k) sum += int64_t{weights[k]} * hidden[k];
      h[i] = clip(saturate<int8_t>(int64_t{rescale.wide(sum)} + state_.zero), projection_clip_);
    }
  }

  const LstmLayer& layer_;
  const Call& call_;
  Workspace workspace_;
  Gates<int16_t> gates_;
  Affine state_;
  int16_t cell_clip_;
  int8_t projection_clip_;
};

}  // namespace

void run_byte_lstm(const LstmLayer& layer, const Call& call) { for_each_step(layer.sweep, ByteCell(layer, call)); }

}  // namespace deputy::reference
