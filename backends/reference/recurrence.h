// The arithmetic that recurrent kernels share.
#pragma once

#include "deputy/ops/recurrence.h"
#include "deputy/reference/kernel.h"
#include "deputy/reference/quantization.h"

namespace deputy::reference {

template <class T>
std::span<T> row_of(std::span<T> rows, int64_t index, size_t width) {
  return rows.subspan(index * width, width);
}

template <class T>
std::span<const T> input_row(const Call& call, int input, int64_t index) {
  return row_of(call.read<T>(input), index, call[input].shape.back());
}

// Copies the result of a step to its place in the output.
template <class T>
void emit(const Call& call, const ops::Sweep& sweep, int64_t row, std::span<T> result) {
  const auto to = row_of(call.write<T>(sweep.output), row, call.output(sweep.output).shape.back());
  std::ranges::copy(result, to.begin() + sweep.output_column);
}

// Runs `step(batch, row)` for every row, each sequence in order.
template <class Step>
void for_each_step(const ops::Sweep& sweep, const Step& step) {
  for (int batch = 0; batch < sweep.batches; ++batch) {
    for (int i = 0; i < sweep.steps; ++i) step(batch, sweep.row(batch, i));
  }
}

inline float sigmoid(float x) { return 1 / (1 + std::exp(-x)); }

// Any activation, where activate() takes only the clamps.
float apply_activation(float x, ops::Activation activation);

// Products of weights, named by their input, and float vectors. For dynamic-range matrices it quantizes the vector.
class RealProducts {
 public:
  static size_t workspace_size(const Operands& in) { return Workspace::size_of<int8_t>(widest_matrix(in)); }
  RealProducts(const Call& call, bool asymmetric, Workspace& workspace);

  // sums += weights x, where weights of rank 1 are a diagonal matrix.
  void accumulate(int weights, std::span<const float> x, std::span<float> sums) const;

  float weight(int weights, int64_t index) const;

 private:
  static size_t widest_matrix(const Operands& in);

  const Call& call_;
  RowRange range_;
  std::span<int8_t> quantized_;
};

// The sum of weights * (x - zero).
int64_t integer_dot(std::span<const int8_t> weights, std::span<const int8_t> x, int32_t zero);

// In Q0, for x in Q3.
int16_t fixed_sigmoid(int16_t x);

// In Q0, for x with 0 to 6 integer bits.
int16_t fixed_tanh(int16_t x, int integer_bits);

}  // namespace deputy::reference
