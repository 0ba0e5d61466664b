#include "deputy/cpu/steps/lstm.h"

#include <cstring>

namespace deputy::cpu {

Lstm::Lstm(Spec spec, Value* out) : Step({}, out), spec_(std::move(spec)) {
  inputs = {spec_.input, spec_.aux_input, spec_.output_state, spec_.cell_state, spec_.projection_bias};
  for (const GateVectors& gate : spec_.gates) inputs.insert(inputs.end(), {gate.peephole, gate.norm, gate.bias});
  std::erase(inputs, nullptr);
}

Status Lstm::prepare(const Setup& setup) {
  const std::array matrices{&spec_.input_weights, &spec_.aux_weights, &spec_.recurrent_weights, &spec_.projection};
  double weights = 0;
  for (Matrix* matrix : matrices) {
    DEPUTY_TRY(matrix->pack(setup));
    weights += matrix->weights();
  }
  kernel_ = setup.kernels.lstm(spec_.format);

  const ops::Sweep& sweep = spec_.sweep;
  const int threads = setup.threads_for(weights * sweep.steps * sweep.batches / setup.kernels.lanes);
  is_parallel_ = threads > 1;
  group_size_ = std::min(ceil_div(sweep.batches, threads), kTileRows);
  steps_at_once_ = std::min(Matrix::kMostRows / group_size_, sweep.steps);

  size_t staging = 0;
  for (const Matrix* matrix : matrices) staging = std::max(staging, matrix->staging_size(group_size_ * steps_at_once_));
  at_ = {.input_sums = scratch_.add(sums_size() * group_size_ * steps_at_once_),
         .state_sums = scratch_.add(sums_size() * group_size_),
         .output_state = scratch_.add(output_size() * group_size_),
         .cell_state = scratch_.add(cell_size() * group_size_),
         .hidden = scratch_.add(hidden_size() * group_size_),
         .projected = scratch_.add(sizeof(int32_t) * spec_.outputs * group_size_),
         .staging = scratch_.add(staging)};
  if (spec_.projection.empty()) at_.hidden = at_.output_state;
  return {};
}

void Lstm::multiply_inputs(const Group& group, int first_step, int steps) const {
  std::array<int32_t, Matrix::kMostRows> rows;
  for (int r = 0; r < steps * group.size; ++r) {
    rows[r] = static_cast<int32_t>(spec_.sweep.row(group.first + r % group.size, first_step + r / group.size));
  }
  Matrix::Product product{spec_.input->data, steps * group.size, group.scratch + at_.input_sums, rows.data()};
  spec_.input_weights.multiply(group.kernels, product, group.scratch + at_.staging);
  if (spec_.aux_input == nullptr) return;
  product.in = spec_.aux_input->data;
  product.residual = reinterpret_cast<const float*>(product.out);
  spec_.aux_weights.multiply(group.kernels, product, group.scratch + at_.staging);
}

void Lstm::project(const Group& group) const {
  const bool is_float = spec_.format == Format::f32;
  std::byte* state = group.scratch + at_.output_state;
  const Matrix::Product product{.in = group.scratch + at_.hidden,
                                .rows = group.size,
                                .out = is_float ? state : group.scratch + at_.projected,
                                .bias = spec_.projection_bias != nullptr ? spec_.projection_bias->data : nullptr,
                                .clamp = spec_.projected.clamp};
  spec_.projection.multiply(group.kernels, product, group.scratch + at_.staging);
  if (is_float) return;
  group.kernels.requantize(reinterpret_cast<const int32_t*>(product.out), spec_.projected, Format::int8, state,
                           group.size * spec_.outputs);
}

void Lstm::advance(const Group& group, std::byte* input_sums) const {
  std::byte* state_sums = group.scratch + at_.state_sums;
  spec_.recurrent_weights.multiply(group.kernels, {group.scratch + at_.output_state, group.size, state_sums},
                                   group.scratch + at_.staging);
  for (int s = 0; s < group.size; ++s) {
    kernel_(group.cell, input_sums + s * sums_size(), state_sums + s * sums_size(),
            group.scratch + at_.cell_state + s * cell_size(), group.scratch + at_.hidden + s * hidden_size());
  }
  if (!spec_.projection.empty()) project(group);
}

// The states are worked on in scratch memory, where two threads share no cache line.
void Lstm::run_group(const Group& group) const {
  const ops::Sweep& sweep = spec_.sweep;
  std::byte* output_state = spec_.output_state->data + group.first * output_size();
  std::byte* cell_state = spec_.cell_state->data + group.first * cell_size();
  std::memcpy(group.scratch + at_.output_state, output_state, group.size * output_size());
  std::memcpy(group.scratch + at_.cell_state, cell_state, group.size * cell_size());
  for (int step = 0; step < sweep.steps; ++step) {
    const int ready = step % steps_at_once_;
    if (ready == 0) multiply_inputs(group, step, std::min(steps_at_once_, sweep.steps - step));
    advance(group, group.scratch + at_.input_sums + sums_size() * ready * group.size);
    for (int s = 0; s < group.size; ++s) {
      const int64_t at = sweep.row(group.first + s, step) * spec_.out_width + sweep.output_column;
      std::memcpy(output->data + at * size_of(spec_.format), group.scratch + at_.output_state + s * output_size(),
                  output_size());
    }
  }
  std::memcpy(output_state, group.scratch + at_.output_state, group.size * output_size());
  std::memcpy(cell_state, group.scratch + at_.cell_state, group.size * cell_size());
}

void Lstm::run(const Workspace& workspace) const {
  LstmCell cell = spec_.cell;
  const auto data = [](const Value* value) { return value != nullptr ? value->data : nullptr; };
  for (size_t g = 0; g < spec_.gates.size(); ++g) {
    cell.gates[g].peephole = data(spec_.gates[g].peephole);
    cell.gates[g].norm = data(spec_.gates[g].norm);
    cell.gates[g].bias = data(spec_.gates[g].bias);
  }
  const auto body = [&](int task, int thread) {
    const int first = task * group_size_;
    run_group({workspace.kernels, cell, first, std::min(group_size_, spec_.sweep.batches - first),
               workspace.scratch_of(thread)});
  };
  workspace.pool.parallel_for(ceil_div(spec_.sweep.batches, group_size_), body, is_parallel_);
}

}  // namespace deputy::cpu
