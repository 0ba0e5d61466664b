// A quantized node's true values: the reference's float kernel, run on its dequantized operands.
#pragma once

#include <cmath>

#include "deputy/ops/activation.h"
#include "wrappers.h"

namespace deputy::faulty {

// Whether it has one scale, and is of 8 bits or, with `max_bits`, of 16.
bool is_fixed_point(const Tensor& tensor, int max_bits = 8);

// Whether a FloatKernel can stand for this node's arithmetic, given an operator that has a float form.
bool is_quantized_node(const sdk::NodeView& node, int max_bits = 8);

// The real value of one step in the sums of a node with weights.
double sum_scale(const ops::Operands& in, int channel);

class FloatKernel {
 public:
  explicit FloatKernel(const Site& site);  // throws if it cannot be compiled

  // Each of the three leaves its values for the caller to change before the next.
  void load(const Call& call);
  Status run();
  void store(const Call& call, double (*round)(double)) const;

  std::span<float> values(int tensor) const;
  std::span<float> results() const { return values(output_); }  // before the fused activation, which store() applies
  ops::Bounds activation() const { return activation_; }

 private:
  Buffers buffers_;
  int output_;
  ops::Bounds activation_;
  std::unique_ptr<sdk::Program> program_;
  std::vector<std::byte> scratch_;
};

inline double to_nearest(double value) { return std::round(value); }

}  // namespace deputy::faulty
