#include "deputy/quantize/calibrate/recorder.h"

#include <cmath>

#include "deputy/quantize/choose/rules.h"

namespace deputy::quantize {
namespace {

std::vector<int> activations_of(const FloatGraph& graph) {
  std::vector<int> tensors;
  for (int t = 0; t < graph.tensor_count(); ++t) {
    if (graph.is_float(t) && graph.is_input[t]) tensors.push_back(t);
  }
  for (int n = 0; n < graph.node_count(); ++n) {
    for (const int t : graph.node(n).outputs) {
      if (graph.is_float(t) && !graph.has_value(t)) tensors.push_back(t);
    }
  }
  return tensors;
}

// How many means the first layer that reads the tensor needs.
size_t channels_read(const FloatGraph& graph, int tensor) {
  for (const int reader : graph.readers[tensor]) {
    const std::optional<LayerLayout> layout = layout_of(graph, reader);
    const ops::Operands in = graph.operands(reader);
    if (!layout || in.node().inputs[layout->input] != tensor) continue;
    if (in.node().code == OpCode::fully_connected) return in[1].shape.back();
    if (graph.tensor(tensor).shape.rank() == 4) return graph.tensor(tensor).shape.back();
  }
  return 0;
}

}  // namespace

Recorder::Recorder(const Source& source, Statistics& statistics, int threads)
    : source_(source), statistics_(statistics), pool_(ThreadPool::fitting_size(threads)) {
  for (const FloatGraph& graph : source.graphs) {
    std::vector<LstmTrace>& traces = traces_.emplace_back();
    for (int n = 0; n < graph.node_count(); ++n) {
      if (const auto layer = integer_lstm_layer(graph, n); layer.ok()) traces.emplace_back(graph, n, *layer);
    }
  }
}

TensorStatistics& Recorder::entry(const FloatGraph& graph, int tensor) {
  const auto [found, is_new] = statistics_.tensors.try_emplace({graph.index, tensor});
  if (is_new) {
    found->second.name = graph.tensor(tensor).name;
    found->second.channel_sums.resize(channels_read(graph, tensor));
  }
  return found->second;
}

Status Recorder::record(const Runner& runner, bool is_entry_point) {
  const FloatGraph& graph = source_.graphs[runner.graph_index()];
  const std::vector<int> tensors = activations_of(graph);
  const auto values = [&](int t) {
    return floats_in(runner.tensor(t).bytes)
        .first(runner.tensor(t).bytes.empty() ? 0 : runner.tensor_shape(t).elements());
  };
  const auto has_nan = [&](int t) { return std::ranges::any_of(values(t), [](float x) { return std::isnan(x); }); };
  if (is_entry_point && std::ranges::any_of(tensors, [&](int t) { return graph.is_output[t] && has_nan(t); }))
    return Error("the model's output has NaN, which first appears in {}",
                 graph.graph.tensor_label(*std::ranges::find_if(tensors, has_nan)));

  std::vector<std::pair<TensorStatistics*, Reals>> work;
  for (const int t : tensors) work.emplace_back(&entry(graph, t), values(t));
  pool_.parallel_for(static_cast<int>(work.size()), [&](int i, int) { work[i].first->add(work[i].second); });
  for (LstmTrace& trace : traces_[graph.index])
    trace.run(values(trace.input_tensor()), [&](int t, Reals inner) { entry(graph, t).add(inner); });
  return {};
}

void Recorder::reset_state() {
  for (std::vector<LstmTrace>& traces : traces_) std::ranges::for_each(traces, &LstmTrace::reset);
}

}  // namespace deputy::quantize
