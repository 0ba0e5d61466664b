#include "deputy/reference/lstm.h"

namespace deputy::reference {
namespace {

using ops::LstmLayer;
using enum LstmLayer::GateIndex;

float clip(float value, float limit) { return limit > 0 ? std::clamp(value, -limit, limit) : value; }

// To a mean of 0 and a variance of 1, and then by `factors`.
void normalize(std::span<float> values, std::span<const float> factors) {
  constexpr double kEpsilon = 1e-8;
  const auto count = static_cast<double>(values.size());
  double mean = 0;
  double variance = 0;
  for (const float value : values) mean += value;
  mean /= count;
  for (const float value : values) variance += (value - mean) * (value - mean) / count;
  const double deviation = std::sqrt(variance + kEpsilon);
  for (size_t i = 0; i < values.size(); ++i)
    values[i] = static_cast<float>((values[i] - mean) / deviation * factors[i]);
}

class RealCell {
 public:
  static size_t workspace_size(const LstmLayer& layer, const Operands& in) {
    return RealProducts::workspace_size(in) + Gates<float>::workspace_size(layer);
  }

  RealCell(const LstmLayer& layer, const Call& call)
      : layer_(layer),
        call_(call),
        workspace_(call),
        products_(call, layer.asymmetric_quantize_inputs, workspace_),
        gates_(layer, workspace_) {}

  void operator()(int batch, int64_t row) const {
    const auto h = row_of(call_.state<float>(layer_.output_state), batch, layer_.outputs);
    const auto c = row_of(call_.state<float>(layer_.cell_state), batch, layer_.cells);
    for (int gate = layer_.first_gate(); gate < ops::LstmLayer::kOutputGate; ++gate) evaluate(gate, row, h, c);
    for (int i = 0; i < layer_.cells; ++i) {
      const float forget = gates_[kForgetGate][i];
      const float input_gate = layer_.is_coupled() ? 1 - forget : gates_[kInputGate][i];
      c[i] = clip(forget * c[i] + input_gate * gates_[kCellGate][i], layer_.cell_clip);
    }
    evaluate(kOutputGate, row, h, c);
    const auto hidden = gates_[kOutputGate];
    for (int i = 0; i < layer_.cells; ++i) hidden[i] *= apply_activation(c[i], layer_.activation);
    project(hidden, h);
    emit(call_, layer_.sweep, row, h);
  }

 private:
  void evaluate(int index, int64_t row, std::span<const float> h, std::span<const float> c) const {
    const LstmLayer::Gate& gate = layer_.gates[index];
    const ops::Sweep& sweep = layer_.sweep;
    const auto sums = gates_[index];
    const auto bias = call_.read<float>(gate.bias);
    const bool has_norm = gate.norm != kAbsent;
    for (int i = 0; i < layer_.cells; ++i) sums[i] = has_norm ? 0 : bias[i];
    products_.accumulate(gate.input_weights, input_row<float>(call_, sweep.input, row), sums);
    if (sweep.aux_input != kAbsent) {
      products_.accumulate(gate.aux_weights, input_row<float>(call_, sweep.aux_input, row), sums);
    }
    products_.accumulate(gate.recurrent_weights, h, sums);
    if (gate.peephole != kAbsent) products_.accumulate(gate.peephole, c, sums);
    if (has_norm) {
      normalize(sums, call_.read<float>(gate.norm));
      for (int i = 0; i < layer_.cells; ++i) sums[i] += bias[i];
    }
    for (float& sum : sums) sum = index == kCellGate ? apply_activation(sum, layer_.activation) : sigmoid(sum);
  }

  void project(std::span<const float> hidden, std::span<float> h) const {
    if (layer_.projection == kAbsent) {
      std::ranges::copy(hidden, h.begin());
      return;
    }
    for (int i = 0; i < layer_.outputs; ++i) {
      h[i] = layer_.projection_bias == kAbsent ? 0 : call_.read<float>(layer_.projection_bias)[i];
    }
    products_.accumulate(layer_.projection, hidden, h);
    for (float& value : h) value = clip(value, layer_.projection_clip);
  }

  const LstmLayer& layer_;
  const Call& call_;
  Workspace workspace_;
  RealProducts products_;
  Gates<float> gates_;
};

size_t layer_workspace_size(const LstmLayer& layer, const Operands& in) {
  return ops::is_quantized(in[0]) ? integer_lstm_workspace_size(layer) : RealCell::workspace_size(layer, in);
}

void run_layer(const LstmLayer& layer, const Call& call) {
  if (layer.has_byte_products) return run_byte_lstm(layer, call);
  if (ops::is_quantized(call[0])) return run_integer_lstm(layer, call);
  for_each_step(layer.sweep, RealCell(layer, call));
}

// The definitions admit only the types that have a cell.
bool takes_any(const Operands&) { return true; }

Entry single_step() {
  using Op = ops::Lstm;
  const auto run = [](const Op& op, const Call& call) -> Status {
    op.kernel == Op::Kernel::basic ? run_basic_lstm(call) : run_layer(DEPUTY_TRY(op.layer(call)), call);
    return {};
  };
  const auto size = [](const Op& op, const Operands& in) {
    return op.kernel == Op::Kernel::basic ? 0 : layer_workspace_size(op.layer(in).value(), in);
  };
  return entry<Op>({{takes_any, run, size}});
}

Entry unidirectional() {
  using Op = ops::UnidirectionalSequenceLstm;
  const auto run = [](const Op& op, const Call& call) -> Status {
    run_layer(DEPUTY_TRY(op.layer(call)), call);
    return {};
  };
  const auto size = [](const Op& op, const Operands& in) { return layer_workspace_size(op.layer(in).value(), in); };
  return entry<Op>({{takes_any, run, size}});
}

Entry bidirectional() {
  using Op = ops::BidirectionalSequenceLstm;
  const auto run = [](const Op& op, const Call& call) -> Status {
    const auto layers = DEPUTY_TRY(op.layers(call));
    for (const LstmLayer& layer : layers) run_layer(layer, call);
    return {};
  };
  const auto size = [](const Op& op, const Operands& in) {
    const auto layers = op.layers(in).value();
    return std::max(layer_workspace_size(layers[0], in), layer_workspace_size(layers[1], in));
  };
  return entry<Op>({{takes_any, run, size}});
}

}  // namespace

Entries lstm_kernels() { return {single_step(), unidirectional(), bidirectional()}; }

}  // namespace deputy::reference
