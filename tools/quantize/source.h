// The float model as the passes see it, under the indices of its file.
#pragma once

#include <map>

#include "deputy/ops/conversion.h"
#include "deputy/quantize/place.h"
#include "deputy/quantize/write/rounding.h"

namespace deputy::quantize {

class FloatGraph : public ops::TensorSource {
 public:
  FloatGraph(const Graph& whole, int index_in_model);

  const Tensor& tensor(int t) const override { return graph.tensors[t]; }
  bool has_value(int t) const override { return graph.tensors[t].data && !is_input[t]; }
  Result<const void*> value(int t) const override { return tensor(t).data->data(); }

  const Node& node(int n) const { return graph.nodes[n]; }
  int node_count() const { return static_cast<int>(graph.nodes.size()); }
  int tensor_count() const { return static_cast<int>(graph.tensors.size()); }
  ops::Operands operands(int n) const { return {node(n), *this}; }
  std::string label(int n) const;  // "node 3 (ADD)", with any subgraph but the first

  bool is_used(int t) const { return is_output[t] || !readers[t].empty(); }
  bool has_one_use(int t) const { return !is_output[t] && readers[t].size() == 1; }  // by a node

  bool is_float(int t) const { return t != kAbsent && tensor(t).type == ElementType::float32; }
  bool is_float_constant(int t) const { return is_float(t) && has_value(t); }
  Reals reals(int t) const { return floats_in(tensor(t).data->first(tensor(t).byte_size())); }

  // Whether the node only expanded a constant, whose plain value its output now holds.
  bool only_expands_constant(int n) const { return !node(n).outputs.empty() && has_value(node(n).outputs[0]); }

  const Graph& graph;
  int index;
  std::vector<int> writers;  // by tensor; kAbsent for none
  std::vector<std::vector<int>> readers;
  std::vector<bool> is_input;
  std::vector<bool> is_output;
};

struct Simplify {
  bool dynamic_weights = false;    // those of dynamic-range layers become floats
  bool custom_transposed = false;  // MediaPipe's transposed convolution becomes the builtin, which has integer forms
};

struct Source {
  // Weights that are stored as float16, sparse, or behind DEQUANTIZE or FAKE_QUANT become plain floats. LSTMs get their
  // intermediate tensors.
  static Result<std::unique_ptr<Source>> make(const Model& original, Simplify also = {});

  Model model;
  std::vector<FloatGraph> graphs;
  std::map<Place, ops::FakeQuant> trained_weights;
};

// A signature's key or a subgraph's name. "" and "main" also mean the first subgraph.
Result<int> find_function(const Model& model, std::string_view name);

}  // namespace deputy::quantize
