#pragma once

#include <functional>

#include "deputy/quantize/write/lstm.h"

namespace deputy::quantize {

// An LSTM's inner values are no tensors, and backends do not show them. This repeats its steps to see them.
class LstmTrace {
 public:
  using Record = std::function<void(int tensor, Reals values)>;

  LstmTrace(const FloatGraph& graph, int node, const ops::LstmLayer& layer);

  int input_tensor() const { return node_.inputs[0]; }

  // Records the cell state and the intermediates after each step.
  void run(Reals input, const Record& record);
  void reset();

 private:
  Reals operand(int input) const { return input == kAbsent ? Reals() : graph_.reals(node_.inputs[input]); }
  std::vector<float> gate(int index, Reals x, Reals h, Reals c, const Record& record) const;
  void step(Reals x, std::span<float> h, std::span<float> c, const Record& record) const;

  const FloatGraph& graph_;
  const Node& node_;
  ops::LstmLayer layer_;
  std::vector<float> outputs_;
  std::vector<float> cells_;
};

}  // namespace deputy::quantize
