#pragma once

#include "deputy/cpu/steps/matrix.h"
#include "deputy/ops/recurrence.h"

namespace deputy::cpu {

// One direction of an LSTM, in float32 or int8.
//
// The gates' matrices are stacked, and several sequences advance together, so that a step reads the recurrent weights
// once. The input does not depend on the state, and meets its weights many steps at a time.
class Lstm final : public Step {
 public:
  struct GateVectors {
    Value* peephole = nullptr;
    Value* norm = nullptr;
    Value* bias = nullptr;
  };

  struct Spec {
    Format format = Format::f32;
    ops::Sweep sweep;
    int outputs = 0;
    int out_width = 0;  // which two directions may share
    LstmCell cell;      // without its pointers
    std::array<GateVectors, 4> gates;

    Value* input = nullptr;
    Value* aux_input = nullptr;
    Value* output_state = nullptr;
    Value* cell_state = nullptr;
    Value* projection_bias = nullptr;

    Matrix input_weights;
    Matrix aux_weights;
    Matrix recurrent_weights;
    Matrix projection;
    Requantization projected;  // for floats only its clamp counts
  };

  Lstm(Spec spec, Value* out);

  const char* name() const override { return "lstm"; }
  Status prepare(const Setup& setup) override;
  size_t scratch_per_thread() const override { return scratch_.size(); }
  void run(const Workspace& workspace) const override;

 private:
  // The sequences that advance together, and the memory that they have to themselves.
  struct Group {
    const Kernels& kernels;
    const LstmCell& cell;
    int first;
    int size;
    std::byte* scratch;
  };

  size_t hidden_size() const { return static_cast<size_t>(spec_.cell.cells) * size_of(spec_.format); }
  size_t output_size() const { return static_cast<size_t>(spec_.outputs) * size_of(spec_.format); }
  size_t cell_size() const {
    return spec_.cell.cells * (spec_.format == Format::f32 ? sizeof(float) : sizeof(int16_t));
  }
  size_t sums_size() const { return spec_.input_weights.columns() * sizeof(float); }

  void run_group(const Group& group) const;
  void multiply_inputs(const Group& group, int first_step, int steps) const;
  void advance(const Group& group, std::byte* input_sums) const;
  void project(const Group& group) const;

  Spec spec_;
  LstmKernel kernel_ = nullptr;
  int group_size_ = 1;
  int steps_at_once_ = 1;
  bool is_parallel_ = false;

  ScratchLayout scratch_;
  struct {
    size_t input_sums, state_sums, output_state, cell_state, hidden, projected, staging;
  } at_{};
};

}  // namespace deputy::cpu
