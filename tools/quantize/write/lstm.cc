#include "deputy/quantize/write/lstm.h"

#include <array>
#include <cmath>

#include "deputy/quantize/write/layer.h"

namespace deputy::quantize {
namespace {

using ops::LstmLayer;

constexpr int kFullLstmInputs = 24;
constexpr int kLeastLstmInputs = 20;  // without layer norms

bool is_full_lstm(const Node& node) {
  return (node.code == OpCode::lstm || node.code == OpCode::unidirectional_sequence_lstm) &&
         node.inputs.size() >= kLeastLstmInputs;
}

class LstmWriter {
 public:
  LstmWriter(Rewrite& rewrite, const LstmLayer& layer, Node& node)
      : rewrite_(rewrite), source_(rewrite.source), layer_(layer), node_(node) {}

  Status write() {
    const Encoding input = Encoding::of(rewrite_.graph.tensors[node_.inputs[0]]);
    const Encoding output = Encoding::of(rewrite_.graph.tensors[node_.outputs[0]]);
    rewrite_.write(node_.inputs[layer_.output_state], output);
    const double cell_reach = std::max(ranges_of(node_.inputs[layer_.cell_state]).seen.reach(), 1.0);
    const int cell_bits = std::min(static_cast<int>(std::ceil(std::log2(cell_reach))), 6);
    rewrite_.write(node_.inputs[layer_.cell_state], with_scale(ElementType::int16, std::ldexp(1, cell_bits - 15)));

    for (int g = 0; g < 4; ++g) {
      const bool has_norm = g >= layer_.first_gate() && layer_.gates[g].norm != kAbsent;
      const int sums = node_.intermediates[g];
      rewrite_.write(sums, has_norm ? encoding_for(ranges_of(sums).wide, ElementType::int16)
                                    : with_scale(ElementType::int16, 0x1p-12));
      if (g >= layer_.first_gate()) DEPUTY_TRY(gate(layer_.gates[g], input.scale()));
    }

    // Before a projection it is symmetric, since runtimes disagree on the sign of its zero point.
    const int hidden = node_.intermediates[LstmLayer::kHiddenIntermediate];
    const bool projects = layer_.projection != kAbsent;
    const Encoding inner =
        projects ? with_scale(ElementType::int8, std::max(ranges_of(hidden).seen.reach(), 1e-6) / 127) : output;
    rewrite_.write(hidden, inner);
    if (projects) DEPUTY_TRY(product(layer_.projection, layer_.projection_bias, inner.scale()));
    node_.inputs.resize(kFullLstmInputs, kAbsent);
    return {};
  }

 private:
  static Encoding with_scale(ElementType type, double scale) {
    return {type, Quantization::per_tensor(static_cast<float>(scale), 0)};
  }

  const TensorRanges& ranges_of(int tensor) const { return rewrite_.job.ranges_of(source_, tensor); }

  Status replace(int input, const Encoding& encoding) {
    if (input != kAbsent) node_.inputs[input] = DEPUTY_TRY(rewrite_.read(node_.inputs[input], encoding));
    return {};
  }

  // Weights, and the bias that is added to their products with values of that scale.
  Status product(int weights, int bias, double scale, ElementType type = ElementType::int8) {
    const int tensor = node_.inputs[weights];
    WeightRounding how = type == ElementType::int8 ? rounding_for(rewrite_, tensor, {})
                                                   : WeightRounding{.type = type, .levels = INT16_MAX};
    const double reach = bias == kAbsent ? 0 : range_of(source_.reals(node_.inputs[bias])).first.reach();
    how.least_scales = {std::max(least_weight_scale(reach, scale, ElementType::int32), 1e-12)};
    const Encoding encoding = encoding_for(source_.reals(tensor), source_.tensor(tensor).shape, how);
    DEPUTY_TRY(replace(weights, encoding));
    return replace(bias, with_scale(ElementType::int32, scale * encoding.scale()));
  }

  // With a layer norm, the bias follows that, which works with 10 bits of fraction.
  Status gate(const LstmLayer::Gate& gate, double input_scale) {
    const bool has_norm = gate.norm != kAbsent;
    DEPUTY_TRY(product(gate.input_weights, has_norm ? kAbsent : gate.bias, input_scale));
    DEPUTY_TRY(product(gate.recurrent_weights, kAbsent, 1));
    if (gate.peephole != kAbsent) DEPUTY_TRY(product(gate.peephole, kAbsent, 1, ElementType::int16));
    return has_norm ? product(gate.norm, gate.bias, 0x1p-10, ElementType::int16) : Status();
  }

  Rewrite& rewrite_;
  const FloatGraph& source_;
  const LstmLayer& layer_;
  Node& node_;
};

}  // namespace

void add_lstm_intermediates(Model& model) {
  constexpr auto kParts =
      std::to_array<std::string_view>({"input_gate", "forget_gate", "cell_gate", "output_gate", "hidden"});
  for (Graph& graph : model.graphs) {
    for (Node& node : graph.nodes) {
      if (!is_full_lstm(node) || !node.intermediates.empty() || node.outputs.empty() || node.inputs[0] == kAbsent)
        continue;
      if (graph.tensors[node.inputs[0]].type != ElementType::float32) continue;
      for (const std::string_view part : kParts) {
        node.intermediates.push_back(static_cast<int32_t>(graph.tensors.size()));
        graph.tensors.push_back({.name = format("{}_{}", graph.tensors[node.outputs[0]].name, part), .shape = {0}});
      }
    }
  }
}

Result<LstmLayer> integer_lstm_layer(const FloatGraph& graph, int index) {
  const Node& node = graph.node(index);
  const ops::Operands in = graph.operands(index);
  DEPUTY_REQUIRE(is_full_lstm(node) && node.intermediates.size() == 5 && graph.is_float(node.inputs[0]),
                 "this kind of LSTM has no integer form");
  const LstmLayer layer =
      DEPUTY_TRY(node.code == OpCode::lstm ? DEPUTY_TRY(ops::decode<ops::Lstm>(node)).layer(in)
                                           : DEPUTY_TRY(ops::decode<ops::UnidirectionalSequenceLstm>(node)).layer(in));
  DEPUTY_REQUIRE(layer.activation == ops::Activation::tanh, "the integer LSTM has no activation but tanh");
  DEPUTY_REQUIRE(in[layer.gates[LstmLayer::kForgetGate].recurrent_weights].shape.rank() == 2,
                 "the integer LSTM has no diagonal weights");
  DEPUTY_REQUIRE(layer.gates[LstmLayer::kForgetGate].peephole == kAbsent || layer.outputs == layer.cells,
                 "LiteRT's integer LSTM is wrong with peepholes and a projection to another size");
  for (int i = 1; i < in.size(); ++i) {
    if (!in.has(i)) continue;
    const int tensor = node.inputs[i];
    DEPUTY_REQUIRE(graph.is_float(tensor), "its weights are already {}", in[i].type);
    DEPUTY_REQUIRE(in[i].is_variable || in.has_value(i), "its weights are computed at run time");
    DEPUTY_REQUIRE(!in[i].is_variable || (graph.has_one_use(tensor) && !graph.is_input[tensor]),
                   "others read its state");
  }
  return layer;
}

Result<std::vector<int32_t>> ranged_lstm_tensors(const FloatGraph& graph, int index) {
  const LstmLayer layer = DEPUTY_TRY(integer_lstm_layer(graph, index));
  const Node& node = graph.node(index);
  std::vector<int32_t> tensors{node.inputs[0], node.inputs[layer.cell_state]};
  for (int g = layer.first_gate(); g < 4; ++g) {
    tensors.push_back(node.inputs[layer.gates[g].input_weights]);
    tensors.push_back(node.inputs[layer.gates[g].recurrent_weights]);
    if (layer.gates[g].norm != kAbsent) tensors.push_back(node.intermediates[g]);
  }
  if (layer.projection != kAbsent) tensors.push_back(node.intermediates[LstmLayer::kHiddenIntermediate]);
  return tensors;
}

Status quantize_lstm(Rewrite& rewrite, int index, Node& node) {
  const LstmLayer layer = DEPUTY_TRY(integer_lstm_layer(rewrite.source, index));
  return LstmWriter(rewrite, layer, node).write();
}

}  // namespace deputy::quantize
