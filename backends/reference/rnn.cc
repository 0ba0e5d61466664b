#include "deputy/ops/rnn.h"

#include "deputy/reference/recurrence.h"

namespace deputy::reference {
namespace {

using ops::RnnLayer;
using ops::Svdf;

template <class Op>
auto layers_of(const Op& op, const Operands& in) {
  if constexpr (requires { op.layers(in); }) {
    return op.layers(in).value();
  } else {
    return std::array{op.layer(in).value()};
  }
}

void run_layer(const RnnLayer& layer, const Call& call) {
  const ops::Sweep& sweep = layer.sweep;
  Workspace workspace(call);
  const RealProducts products(call, layer.asymmetric_quantize_inputs, workspace);
  const auto sums = workspace.take<float>(layer.units);
  for_each_step(sweep, [&](int batch, int64_t row) {
    const auto state = row_of(call.state<float>(layer.state), batch, layer.units);
    std::ranges::copy(call.read<float>(layer.bias), sums.begin());
    products.accumulate(layer.input_weights, input_row<float>(call, sweep.input, row), sums);
    if (sweep.aux_input != kAbsent) {
      products.accumulate(layer.aux_weights, input_row<float>(call, sweep.aux_input, row), sums);
    }
    products.accumulate(layer.recurrent_weights, state, sums);
    for (int i = 0; i < layer.units; ++i) state[i] = apply_activation(sums[i], layer.activation);
    emit(call, sweep, row, state);
  });
}

template <class Op>
Entry rnn_entry() {
  const auto run = [](const Op& op, const Call& call) {
    for (const RnnLayer& layer : layers_of(op, call)) run_layer(layer, call);
    return Status();
  };
  const auto size = [](const Op& op, const Operands& in) {
    int units = 0;
    for (const RnnLayer& layer : layers_of(op, in)) units = std::max(units, layer.units);
    return RealProducts::workspace_size(in) + Workspace::size_of<float>(units);
  };
  return entry<Op>({{takes<float(float)>, run, size}});
}

// Appends a value to a filter's memory, drops the oldest, and returns the memory.
template <class T>
std::span<const T> remember(const Call& call, int batch, int filter, T value) {
  const Shape& times = call[Svdf::kTimeWeights].shape;
  const auto memory = row_of(call.state<T>(Svdf::kState), int64_t{batch} * times[0] + filter, times[1]);
  std::shift_left(memory.begin(), memory.end(), 1);
  memory.back() = value;
  return memory;
}

size_t svdf_workspace_size(const Svdf&, const Operands& in) {
  return RealProducts::workspace_size(in) + Workspace::size_of<float>(in[Svdf::kTimeWeights].shape[0]);
}

Status svdf_real(const Svdf& op, const Call& call) {
  const int units = call.output().shape[1];
  Workspace workspace(call);
  const RealProducts products(call, op.asymmetric_quantize_inputs, workspace);
  const auto features = workspace.take<float>(units * op.rank);
  for (int batch = 0; batch < call.output().shape[0]; ++batch) {
    std::ranges::fill(features, 0);
    products.accumulate(Svdf::kFeatureWeights, input_row<float>(call, Svdf::kInput, batch), features);
    for (int unit = 0; unit < units; ++unit) {
      double sum = call.has(Svdf::kBias) ? call.read<float>(Svdf::kBias)[unit] : 0;
      for (int filter = unit * op.rank; filter < (unit + 1) * op.rank; ++filter) {
        const auto memory = remember(call, batch, filter, features[filter]);
        const int64_t age = std::ssize(memory);
        for (int t = 0; t < age; ++t) sum += double{memory[t]} * products.weight(Svdf::kTimeWeights, filter * age + t);
      }
      call.write<float>()[batch * units + unit] = apply_activation(static_cast<float>(sum), op.activation);
    }
  }
  return {};
}

Status svdf_integer(const Svdf& op, const Call& call) {
  const auto scale = [&](int input) { return double{call[input].quantization.scale()}; };
  const QuantizedOutput<int8_t> output(call.output());
  const Multiplier to_state = Multiplier::of(scale(Svdf::kInput) * scale(Svdf::kFeatureWeights) / scale(Svdf::kState));
  const Multiplier to_output = Multiplier::of(scale(Svdf::kState) * scale(Svdf::kTimeWeights) / output.scale);
  const int32_t input_zero = call[Svdf::kInput].quantization.zero_point();
  const int units = call.output().shape[1];
  for (int batch = 0; batch < call.output().shape[0]; ++batch) {
    const auto x = input_row<int8_t>(call, Svdf::kInput, batch);
    for (int unit = 0; unit < units; ++unit) {
      int64_t sum = call.has(Svdf::kBias) ? call.read<int32_t>(Svdf::kBias)[unit] : 0;
      for (int filter = unit * op.rank; filter < (unit + 1) * op.rank; ++filter) {
        const int64_t feature = integer_dot(input_row<int8_t>(call, Svdf::kFeatureWeights, filter), x, input_zero);
        const auto memory = remember(call, batch, filter, saturate<int16_t>(to_state(feature)));
        const auto weights = input_row<int16_t>(call, Svdf::kTimeWeights, filter);
        for (size_t t = 0; t < memory.size(); ++t) sum += int64_t{memory[t]} * weights[t];
      }
      call.write<int8_t>()[batch * units + unit] = output.from_steps(to_output(sum));
    }
  }
  return {};
}

}  // namespace

Entries rnn_kernels() {
  return {
      rnn_entry<ops::Rnn>(),
      rnn_entry<ops::UnidirectionalSequenceRnn>(),
      rnn_entry<ops::BidirectionalSequenceRnn>(),
      entry<Svdf>({{takes<float(float)>, svdf_real, svdf_workspace_size}, {takes<int8_t(int8_t)>, svdf_integer}}),
  };
}

}  // namespace deputy::reference
