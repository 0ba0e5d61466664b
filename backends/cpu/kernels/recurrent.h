// The kernels of operators that carry state. Their integer forms give TFLite's bits, because an error of one step would
// stay in the state and grow.
#pragma once

#include "deputy/cpu/kernels/formats.h"

namespace deputy::cpu {

// What follows the matrix products in a step of an LSTM. ops/lstm.h has the formula and the order of the gates.
struct LstmCell {
  struct Gate {
    // Floats; or int16, int16 and int32. The first two may be null.
    const void* peephole = nullptr;
    const void* norm = nullptr;
    const void* bias = nullptr;

    FixedFactor from_input;
    FixedFactor from_state;
    FixedFactor from_peephole;
    FixedFactor from_norm;
    int32_t fallback_variance = 1;  // stands in for one below 1
  };

  int cells = 0;
  bool is_coupled = false;  // has no input gate
  Gate gates[4];
  Clamp cell_clip{};

  bool uses_tanh = true;  // for floats; if not, their activation is this clamp
  Clamp activation{};

  int cell_integer_bits = 0;
  FixedFactor to_hidden;
  int hidden_zero_point = 0;
};

// Advances one sequence. The sums are floats or int32, gate after gate; those of the input are overwritten.
using LstmKernel = void (*)(const LstmCell& cell, void* input_sums, const void* state_sums, void* cell_state,
                            void* hidden);

// out[r] = bias[r] + the dot product of row r of `a` and of `b`. Floats, or int16 with sums that saturate to
// int32. The bias may be null.
using RowDotsKernel = void (*)(const void* a, const void* b, const void* bias, void* out, int rows, int length);

// stored = clamp(factor * sum + zero_point)
struct Requantization {
  FixedFactor factor;
  int zero_point = 0;
  Clamp clamp{};
};

}  // namespace deputy::cpu
