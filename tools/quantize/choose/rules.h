// The quantized forms that LiteRT runs, by operator. One without a rule stays float.
#pragma once

#include "deputy/quantize/source.h"

namespace deputy::quantize {

struct Rule {
  enum class Kind {
    own_scales,          // each float operand gets a scale of its own
    fixed_output_scale,  // the same, but the format dictates the output's
    shared_scale,        // it only moves values, so all operands share one
    weighted,            // it has weights; see LayerLayout
    recurrent,           // an LSTM
    no_float_output,     // it takes its input in whatever type that has
  };

  Kind kind;
  bool has_uint8;
  bool has_int16;

  bool has(ElementType type) const {
    return type == ElementType::int8 || (type == ElementType::uint8 ? has_uint8 : has_int16);
  }
};

using Kind = Rule::Kind;

std::optional<Rule> rule_for(OpCode code);

// Why an integer form that LiteRT has is best avoided; or empty.
std::string_view caveat_for(OpCode code, ElementType type);

// Control flow and resources, which compute nothing, and so may carry floats through a model that allows none.
bool only_carries(OpCode code);

// Whether each output has only a part of the input.
bool cuts(OpCode code);

Encoding fixed_output(OpCode code, ElementType type);

// Beyond these inputs, the operator's output no longer changes by a step of `bits` bits.
Range domain_of(OpCode code, int bits);

// Of a convolution or fully connected layer, whose weights are input 1.
struct LayerLayout {
  int input = 0;
  int bias = 2;
  int channel_axis = 0;
};

std::optional<LayerLayout> layout_of(const FloatGraph& graph, int node);  // none for operands of the wrong ranks

// What can be stored smaller while the node computes in floats.
struct Weights {
  std::vector<int> inputs;
  std::optional<int> axis;        // along which it may have scales
  bool has_dynamic_form = false;  // else it needs a DEQUANTIZE
  bool has_blocks = false;
};

Weights weights_of(const FloatGraph& graph, int node);

int64_t multiply_adds(const FloatGraph& graph, int node);  // for the shapes in the file

}  // namespace deputy::quantize
