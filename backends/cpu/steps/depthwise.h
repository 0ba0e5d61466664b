#pragma once

#include "deputy/cpu/steps/convolution.h"

namespace deputy::cpu {

// A depthwise convolution with as many output channels as input channels.
class Depthwise final : public WindowedStep {
 public:
  Depthwise(Layer layer, Value* in, Value* out);

  const char* name() const override { return "depthwise"; }
  Status prepare(const Setup& setup) override;
  void run(const Workspace& workspace) const override;

 private:
  void run_row(int row, Share pixels) const;

  Layer layer_;
  AlignedBuffer weights_;
  AlignedBuffer padding_;
  size_t row_size_ = 0;  // of the input
  DepthwiseKernel kernel_ = nullptr;
  int pieces_ = 1;  // of each row
  bool is_parallel_ = false;
};

}  // namespace deputy::cpu
