// How much arithmetic a node does. Its operands must be valid, and have their shapes.
#pragma once

#include "deputy/ops/operands.h"

namespace deputy::ops {

// Tensors without their values, which nothing here needs.
class TensorList final : public TensorSource {
 public:
  explicit TensorList(std::span<const Tensor> tensors) : tensors_(tensors) {}
  const Tensor& tensor(int index) const override { return tensors_[index]; }
  bool has_value(int) const override { return false; }
  Result<const void*> value(int) const override { return Error("only shapes are known"); }

 private:
  std::span<const Tensor> tensors_;
};

// Of a convolution or a matrix product; 0 for any other node.
int64_t multiply_adds(const Operands& node);

// Those, a recurrent layer's, and one for each element that the node writes.
double estimated_work(const Operands& node);

// How many terms one of a node's float results sums; 1 if it is no sum.
int64_t terms_of(const Operands& node);

}  // namespace deputy::ops
