#include "deputy/quantize/calibrate/lstm_trace.h"

#include <cmath>
#include <numeric>

namespace deputy::quantize {
namespace {

void add_product(Reals matrix, Reals vector, std::span<float> sums) {
  for (size_t row = 0; row < sums.size(); ++row)
    sums[row] += std::transform_reduce(vector.begin(), vector.end(),
                                       matrix.begin() + static_cast<ptrdiff_t>(row * vector.size()), 0.0F);
}

void standardize(std::span<float> values) {
  const auto count = static_cast<float>(values.size());
  const float mean = std::reduce(values.begin(), values.end()) / count;
  for (float& value : values) value -= mean;
  const float variance = std::transform_reduce(values.begin(), values.end(), values.begin(), 0.0F) / count;
  for (float& value : values) value /= std::sqrt(variance + 1e-8F);
}

float limited(float value, float limit) { return limit > 0 ? std::clamp(value, -limit, limit) : value; }

}  // namespace

LstmTrace::LstmTrace(const FloatGraph& graph, int node, const ops::LstmLayer& layer)
    : graph_(graph), node_(graph.node(node)), layer_(layer) {
  reset();
}

void LstmTrace::reset() {
  outputs_.assign(static_cast<size_t>(layer_.sweep.batches) * layer_.outputs, 0);
  cells_.assign(static_cast<size_t>(layer_.sweep.batches) * layer_.cells, 0);
}

void LstmTrace::run(Reals input, const Record& record) {
  const size_t width = graph_.tensor(input_tensor()).shape.back();
  const size_t batches = layer_.sweep.batches;
  if (width * batches == 0) return;
  const size_t steps = input.size() / width / batches;
  for (size_t batch = 0; batch < batches; ++batch) {
    for (size_t time = 0; time < steps; ++time) {
      const size_t row = layer_.sweep.time_major ? time * batches + batch : batch * steps + time;
      step(input.subspan(row * width, width), std::span(outputs_).subspan(batch * layer_.outputs, layer_.outputs),
           std::span(cells_).subspan(batch * layer_.cells, layer_.cells), record);
    }
  }
}

std::vector<float> LstmTrace::gate(int index, Reals x, Reals h, Reals c, const Record& record) const {
  const ops::LstmLayer::Gate& parts = layer_.gates[index];
  std::vector<float> sums(c.size());
  add_product(operand(parts.input_weights), x, sums);
  add_product(operand(parts.recurrent_weights), h, sums);
  const Reals peephole = operand(parts.peephole), norm = operand(parts.norm), bias = operand(parts.bias);
  for (size_t i = 0; i < peephole.size(); ++i) sums[i] += peephole[i] * c[i];
  record(node_.intermediates[index], sums);
  if (!norm.empty()) standardize(sums);
  for (size_t i = 0; i < sums.size(); ++i) {
    const float sum = sums[i] * (norm.empty() ? 1 : norm[i]) + bias[i];
    sums[i] = index == ops::LstmLayer::kCellGate ? std::tanh(sum) : 1 / (1 + std::exp(-sum));
  }
  return sums;
}

void LstmTrace::step(Reals x, std::span<float> h, std::span<float> c, const Record& record) const {
  using ops::LstmLayer;
  const std::vector<float> forget = gate(LstmLayer::kForgetGate, x, h, c, record);
  const std::vector<float> admit =
      layer_.is_coupled() ? std::vector<float>() : gate(LstmLayer::kInputGate, x, h, c, record);
  const std::vector<float> update = gate(LstmLayer::kCellGate, x, h, c, record);
  for (size_t i = 0; i < c.size(); ++i)
    c[i] = limited(forget[i] * c[i] + (admit.empty() ? 1 - forget[i] : admit[i]) * update[i], layer_.cell_clip);
  record(node_.inputs[layer_.cell_state], c);

  std::vector<float> hidden = gate(LstmLayer::kOutputGate, x, h, c, record);
  for (size_t i = 0; i < c.size(); ++i) hidden[i] *= std::tanh(c[i]);
  record(node_.intermediates[LstmLayer::kHiddenIntermediate], hidden);
  if (layer_.projection == kAbsent) return static_cast<void>(std::ranges::copy(hidden, h.begin()));
  std::ranges::fill(h, 0);
  std::ranges::copy(operand(layer_.projection_bias), h.begin());
  add_product(operand(layer_.projection), hidden, h);
  for (float& value : h) value = limited(value, layer_.projection_clip);
}

}  // namespace deputy::quantize
