// The fully integer LSTM, with 16-bit gates and cell state.
#pragma once

#include "deputy/ops/lstm.h"
#include "deputy/quantize/source.h"

namespace deputy::quantize {

class Rewrite;

// Gives each float LSTM that lacks them the five tensors that hold its inner scales.
void add_lstm_intermediates(Model& model);

// The error says why the node has no integer form.
Result<ops::LstmLayer> integer_lstm_layer(const FloatGraph& graph, int node);

// Those that must have a range.
Result<std::vector<int32_t>> ranged_lstm_tensors(const FloatGraph& graph, int node);

// As quantize_layer().
Status quantize_lstm(Rewrite& rewrite, int index, Node& node);

}  // namespace deputy::quantize
