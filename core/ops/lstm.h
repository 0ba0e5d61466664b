// Long short-term memory. With x a row of the input, h the output state and c the cell state, a step is
//
//   gate(g) = norm(input_weights x + aux_weights aux + recurrent_weights h + peephole * c) + bias
//   c = clip(sigmoid(gate(forget)) * c + sigmoid(gate(input)) * activation(gate(cell)))
//   h = clip(projection (sigmoid(gate(output)) * activation(c)) + projection_bias)
//
// where the output gate's peephole sees the new c. A float32 input goes with float32 or dynamic-range weights. An int8
// input goes with int8 matrices and h, int16 peepholes, norms and c, and int32 biases; its activation is always tanh.
#pragma once

#include <array>

#include "deputy/ops/recurrence.h"

namespace deputy::ops {

// One direction of any of the operators below. Operands are named by their index among the node's inputs, or kAbsent.
struct LstmLayer {
  enum GateIndex { kInputGate, kForgetGate, kCellGate, kOutputGate };

  // The integer form has five intermediates: each gate's sum before its norm, and then the projection's input.
  static constexpr int kHiddenIntermediate = 4;

  // LSTM has a second integer form, with these three intermediates for each gate. It has coupled gates, norms and a
  // projection, no peepholes, and c in Q0.
  enum ByteIntermediate { kSum, kInputProduct, kRecurrentProduct, kIntermediatesPerGate };

  struct Gate {
    int input_weights = kAbsent;      // [cells, width of the input]
    int aux_weights = kAbsent;        // [cells, width of the auxiliary input]
    int recurrent_weights = kAbsent;  // [cells, outputs], or [cells] for a diagonal
    int peephole = kAbsent;           // [cells]
    int norm = kAbsent;               // [cells]: the factors of a layer normalization
    int bias = kAbsent;               // [cells]
  };

  Activation activation = Activation::none;
  float cell_clip = 0;  // 0 for none
  float projection_clip = 0;
  bool asymmetric_quantize_inputs = false;

  Sweep sweep;
  std::array<Gate, 4> gates;
  int projection = kAbsent;       // [outputs, cells]
  int projection_bias = kAbsent;  // [outputs]
  int output_state = kAbsent;     // a variable of batches * outputs
  int cell_state = kAbsent;       // a variable of batches * cells
  int cells = 0;
  int outputs = 0;
  bool has_byte_products = false;  // the second integer form

  // Coupled input and forget gates (CIFG): the input gate is 1 minus the forget gate, and has no operands.
  bool is_coupled() const { return gates[kInputGate].input_weights == kAbsent; }
  int first_gate() const { return is_coupled() ? kForgetGate : kInputGate; }
};

// The n for which an int16 tensor is in Qn, so that its scale is 2^(n - 15).
Result<int> integer_bits_of(const Tensor& tensor, std::string_view role);

// One step, on [batch, value].
struct Lstm {
  static constexpr Identity id{OpCode::lstm, "LSTMOptions"};
  static constexpr Arity arity{.inputs = 1, .optional_inputs = 23, .outputs = Arity::kVariadic};
  static constexpr Traits traits = kRecurrent;

  // The basic kernel is the plain cell with one matrix, in float32 or uint8. Its states come in and go out as operands.
  enum class Kernel { full, basic };
  struct Basic {
    enum Input { kInput, kOutputState, kWeights, kBias, kCellState, kInputCount };
    enum Output { kNewOutputState, kNewCellState, kJoinedInputs, kGateSums, kOutputCount };
    enum GateIndex { kInputGate, kCellGate, kForgetGate, kOutputGate };  // blocks of the weights' rows
    static constexpr int kCellIntegerBits = 4;
  };

  Activation activation = Activation::none;
  float cell_clip = 0;
  float projection_clip = 0;
  Kernel kernel = Kernel::full;
  bool asymmetric_quantize_inputs = false;

  static constexpr auto fields = std::tuple{
      Field{"fused_activation_function", &Lstm::activation},
      Field{"cell_clip", &Lstm::cell_clip},
      Field{"proj_clip", &Lstm::projection_clip},
      Field{"kernel_type", &Lstm::kernel},
      Field{"asymmetric_quantize_inputs", &Lstm::asymmetric_quantize_inputs},
  };

  Result<LstmLayer> layer(const Operands& in) const;  // of the full kernel
  Result<Shapes> infer(const Operands& in) const;
};

struct UnidirectionalSequenceLstm {
  static constexpr Identity id{OpCode::unidirectional_sequence_lstm, "UnidirectionalSequenceLSTMOptions"};
  static constexpr Arity arity{.inputs = 1, .optional_inputs = 23};
  static constexpr Traits traits = kRecurrent;

  Activation activation = Activation::none;
  float cell_clip = 0;
  float projection_clip = 0;
  bool time_major = false;
  bool asymmetric_quantize_inputs = false;

  // `diagonal_recurrent_tensors` only repeats what the weights' ranks say.
  static constexpr auto fields = std::tuple{
      Field{"fused_activation_function", &UnidirectionalSequenceLstm::activation},
      Field{"cell_clip", &UnidirectionalSequenceLstm::cell_clip},
      Field{"proj_clip", &UnidirectionalSequenceLstm::projection_clip},
      Field{"time_major", &UnidirectionalSequenceLstm::time_major},
      Field{"asymmetric_quantize_inputs", &UnidirectionalSequenceLstm::asymmetric_quantize_inputs},
  };

  Result<LstmLayer> layer(const Operands& in) const;
  Result<Shapes> infer(const Operands& in) const;
};

// Float32 only, and without layer normalization.
struct BidirectionalSequenceLstm {
  static constexpr Identity id{OpCode::bidirectional_sequence_lstm, "BidirectionalSequenceLSTMOptions"};
  static constexpr Arity arity{.inputs = 1, .optional_inputs = 47, .outputs = Arity::kVariadic};
  static constexpr Traits traits = kRecurrent;

  Activation activation = Activation::none;
  float cell_clip = 0;
  float projection_clip = 0;
  bool merge_outputs = false;
  bool time_major = true;
  bool asymmetric_quantize_inputs = false;

  static constexpr auto fields = std::tuple{
      Field{"fused_activation_function", &BidirectionalSequenceLstm::activation},
      Field{"cell_clip", &BidirectionalSequenceLstm::cell_clip},
      Field{"proj_clip", &BidirectionalSequenceLstm::projection_clip},
      Field{"merge_outputs", &BidirectionalSequenceLstm::merge_outputs},
      Field{"time_major", &BidirectionalSequenceLstm::time_major},
      Field{"asymmetric_quantize_inputs", &BidirectionalSequenceLstm::asymmetric_quantize_inputs},
  };

  Result<std::array<LstmLayer, 2>> layers(const Operands& in) const;  // forward, then backward
  Result<Shapes> infer(const Operands& in) const;
};

Definitions lstm_definitions();

}  // namespace deputy::ops
