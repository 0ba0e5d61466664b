// Recurrent operators without gates. A float32 input goes with float32 or dynamic-range weights.
#pragma once

#include <array>

#include "deputy/ops/recurrence.h"

namespace deputy::ops {

// One direction of the three RNN operators, with operands named by their index among the node's inputs. A step is
//
//   state = activation(input_weights x + aux_weights aux + recurrent_weights state + bias)
struct RnnLayer {
  Activation activation = Activation::none;
  bool asymmetric_quantize_inputs = false;

  Sweep sweep;
  int input_weights = kAbsent;      // [units, width of the input]
  int recurrent_weights = kAbsent;  // [units, units]
  int bias = kAbsent;               // [units]
  int state = kAbsent;              // a variable of batches * units
  int aux_weights = kAbsent;        // [units, width of the auxiliary input]
  int units = 0;
};

// One step, on [batch, value].
struct Rnn {
  static constexpr Identity id{OpCode::rnn, "RNNOptions"};
  static constexpr Arity arity{.inputs = 5};
  static constexpr Traits traits = kRecurrent;

  Activation activation = Activation::none;
  bool asymmetric_quantize_inputs = false;

  static constexpr auto fields = std::tuple{
      Field{"fused_activation_function", &Rnn::activation},
      Field{"asymmetric_quantize_inputs", &Rnn::asymmetric_quantize_inputs},
  };

  Result<RnnLayer> layer(const Operands& in) const;
  Result<Shapes> infer(const Operands& in) const;
};

struct UnidirectionalSequenceRnn {
  static constexpr Identity id{OpCode::unidirectional_sequence_rnn, "SequenceRNNOptions"};
  static constexpr Arity arity{.inputs = 5};
  static constexpr Traits traits = kRecurrent;

  Activation activation = Activation::none;
  bool time_major = false;
  bool asymmetric_quantize_inputs = false;

  static constexpr auto fields = std::tuple{
      Field{"fused_activation_function", &UnidirectionalSequenceRnn::activation},
      Field{"time_major", &UnidirectionalSequenceRnn::time_major},
      Field{"asymmetric_quantize_inputs", &UnidirectionalSequenceRnn::asymmetric_quantize_inputs},
  };

  Result<RnnLayer> layer(const Operands& in) const;
  Result<Shapes> infer(const Operands& in) const;
};

struct BidirectionalSequenceRnn {
  static constexpr Identity id{OpCode::bidirectional_sequence_rnn, "BidirectionalSequenceRNNOptions"};
  static constexpr Arity arity{.inputs = 9, .optional_inputs = 3, .outputs = Arity::kVariadic};
  static constexpr Traits traits = kRecurrent;

  Activation activation = Activation::none;
  bool time_major = false;
  bool merge_outputs = false;
  bool asymmetric_quantize_inputs = false;

  static constexpr auto fields = std::tuple{
      Field{"fused_activation_function", &BidirectionalSequenceRnn::activation},
      Field{"time_major", &BidirectionalSequenceRnn::time_major},
      Field{"merge_outputs", &BidirectionalSequenceRnn::merge_outputs},
      Field{"asymmetric_quantize_inputs", &BidirectionalSequenceRnn::asymmetric_quantize_inputs},
  };

  Result<std::array<RnnLayer, 2>> layers(const Operands& in) const;  // forward, then backward
  Result<Shapes> infer(const Operands& in) const;
};

// A convolution over time, factored. Each filter reduces the input's row to one value, remembers the last few, and
// weighs those. A unit is the sum of `rank` filters.
//
// An int8 input goes with int8 feature weights, int16 time weights and state, and an int32 bias. That form leaves its
// RELU to the output's range.
struct Svdf {
  static constexpr Identity id{OpCode::svdf, "SVDFOptions"};
  static constexpr Arity arity{.inputs = 3, .optional_inputs = 2};
  static constexpr Traits traits = kRecurrent;

  enum Input {
    kInput,           // [batch, value]
    kFeatureWeights,  // [filter, value]
    kTimeWeights,     // [filter, memory], oldest first
    kBias,            // [unit], optional
    kState,           // a variable of batches * filters * memory
  };

  int rank = 0;
  Activation activation = Activation::none;
  bool asymmetric_quantize_inputs = false;

  static constexpr auto fields = std::tuple{
      Field{"rank", &Svdf::rank},
      Field{"fused_activation_function", &Svdf::activation},
      Field{"asymmetric_quantize_inputs", &Svdf::asymmetric_quantize_inputs},
  };

  Result<Shapes> infer(const Operands& in) const;
};

Definitions rnn_definitions();

}  // namespace deputy::ops
