// The basic kernel of LSTM, which takes all four gates from one matrix.
#include "deputy/reference/lstm.h"

namespace deputy::reference {
namespace {

using Basic = ops::Lstm::Basic;

struct FloatCell {
  using Narrow = float;
  using Wide = float;

  static float gate_sum(const Call& call, int index, std::span<const float> joined) {
    const auto weights = input_row<float>(call, Basic::kWeights, index);
    double sum = call.read<float>(Basic::kBias)[index];
    for (size_t k = 0; k < joined.size(); ++k) sum += double{weights[k]} * joined[k];
    return static_cast<float>(sum);
  }

  static float cell(float input_gate, float candidate, float forget, float c) {
    return sigmoid(input_gate) * std::tanh(candidate) + sigmoid(forget) * c;
  }

  static float output(float gate, float c) { return sigmoid(gate) * std::tanh(c); }
};

// Activations are in Q0 with 128 added, and gate sums in Q3.
struct QuantizedCell {
  using Narrow = uint8_t;
  using Wide = int16_t;

  static int16_t gate_sum(const Call& call, int index, std::span<const uint8_t> joined) {
    const auto weights = input_row<uint8_t>(call, Basic::kWeights, index);
    const int32_t weight_zero = call[Basic::kWeights].quantization.zero_point();
    int64_t sum = call.read<int32_t>(Basic::kBias)[index];
    for (size_t k = 0; k < joined.size(); ++k) sum += int64_t{weights[k] - weight_zero} * (joined[k] - 128);
    // Unlike a Multiplier's, this shift rounds its ties up.
    Multiplier rescale = Multiplier::of(0x1p12 * call[Basic::kBias].quantization.scale());
    if (!fits_in_bits(sum, 32)) return saturate<int16_t>(rescale(sum));
    const int shift = std::max(-rescale.exponent, 0);
    rescale.exponent += shift;
    return saturate<int16_t>((rescale(sum) + (int64_t{1} << shift) / 2) >> shift);
  }

  static int16_t cell(int16_t input_gate, int16_t candidate, int16_t forget, int16_t c) {
    const int16_t added = fixed_product(fixed_sigmoid(input_gate), fixed_tanh(candidate, 3));
    return saturate<int16_t>(times_power_of_two(added, -Basic::kCellIntegerBits) +
                             fixed_product(fixed_sigmoid(forget), c));
  }

  static uint8_t output(int16_t gate, int16_t c) {
    const int16_t cell_tanh = fixed_tanh(times_power_of_two(c, Basic::kCellIntegerBits - 3), 3);
    return saturate<uint8_t>(128 + times_power_of_two(fixed_product(fixed_sigmoid(gate), cell_tanh), -8));
  }
};

template <class T>
void keep_if_variable(const Call& call, int input, int output) {
  if (call[input].is_variable) std::ranges::copy(call.write<T>(output), call.state<T>(input).begin());
}

template <class Cell>
void run(const Call& call) {
  using Narrow = typename Cell::Narrow;
  using Wide = typename Cell::Wide;
  const int cells = call[Basic::kCellState].shape[1];
  for (int batch = 0; batch < call[Basic::kInput].shape[0]; ++batch) {
    const auto joined = row_of(call.write<Narrow>(Basic::kJoinedInputs), batch, call[Basic::kWeights].shape[1]);
    const auto rest = std::ranges::copy(input_row<Narrow>(call, Basic::kInput, batch), joined.begin()).out;
    std::ranges::copy(input_row<Narrow>(call, Basic::kOutputState, batch), rest);

    const auto sums = row_of(call.write<Wide>(Basic::kGateSums), batch, 4 * cells);
    for (int i = 0; i < 4 * cells; ++i) sums[i] = Cell::gate_sum(call, i, joined);

    const auto before = input_row<Wide>(call, Basic::kCellState, batch);
    const auto c = row_of(call.write<Wide>(Basic::kNewCellState), batch, cells);
    const auto h = row_of(call.write<Narrow>(Basic::kNewOutputState), batch, cells);
    for (int i = 0; i < cells; ++i) {
      const auto gate = [&](int index) { return sums[index * cells + i]; };
      c[i] = Cell::cell(gate(Basic::kInputGate), gate(Basic::kCellGate), gate(Basic::kForgetGate), before[i]);
      h[i] = Cell::output(gate(Basic::kOutputGate), c[i]);
    }
  }
  keep_if_variable<Narrow>(call, Basic::kOutputState, Basic::kNewOutputState);
  keep_if_variable<Wide>(call, Basic::kCellState, Basic::kNewCellState);
}

}  // namespace

void run_basic_lstm(const Call& call) { ops::is_quantized(call[0]) ? run<QuantizedCell>(call) : run<FloatCell>(call); }

}  // namespace deputy::reference
