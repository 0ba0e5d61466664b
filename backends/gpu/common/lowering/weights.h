// A layer's weights, biases and scales, in the kernels' layout.
#pragma once

#include "deputy/gpu/lowering/lowering.h"

namespace deputy::gpu {

// The types of a convolution or a matrix product, whose weights are input 1.
class Layer {
 public:
  static Result<Layer> of(const NodeView& node, ops::Activation activation, int image = 0, int bias = 2);

  struct Matrices {
    int count = 1;
    int depth = 0;
    int columns = 0;  // of each

    int padded_columns() const { return round_up(columns, 4); }
  };

  // Where the tensor has the weight for a column, counted through all matrices; or -1 for a zero.
  using Index = std::function<int64_t(int column, int depth)>;

  // As [matrix, depth, padded column]. Weights of fewer than eight bits are widened.
  Value* pack(Lowering& to, Matrices matrices, Index index) const;

  // What the kernels' apply_bias_and_scale() reads. Column c has the bias and scale of channel c % channels.
  Value* table(Lowering& to, Matrices matrices, int channels) const;

  // Integer sums must stay within 32 bits.
  Status allow_depth(int64_t depth) const;

  // Whether it pads and has float weights that come at run time, too late to be checked.
  bool has_unchecked_padding() const { return pads && weight_type == kFloat32 && !node_.has_value(1); }

  Encoding in;
  Encoding out;
  Range range{};
  int weight_type = kFloat32;
  int32_t weight_zero = 0;
  bool pads = false;  // the product kernel then multiplies zeros, so constant weights must be finite

 private:
  Layer(const NodeView& node, int bias) : node_(node), bias_(bias) {}

  Result<Contents> packed(Matrices matrices, const Index& index) const;
  Result<Contents> tabulated(Matrices matrices, int channels) const;

  NodeView node_;
  int bias_;
};

}  // namespace deputy::gpu
