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

  // Where an image's rows are: row y is number y % count.
  struct Rows {
    const std::byte* data;
    int count;
  };

  // `out` is where the first of the rows begins.
  void run_rows(Rows in, int image, IndexRange rows, IndexRange pixels, std::byte* out) const;

  // Rows this far apart read the same lines, and are best made together.
  static int pair_distance(const ops::Window& window) { return window.y.dilation; }
  // In a band of this many, or a multiple, each row has its partner.
  static int paired_band(const ops::Window& window) { return 2 * std::min(pair_distance(window), window.y.output); }

  const Layer& layer() const { return layer_; }
  size_t input_row_size() const { return size_t{1} * window.x.input * layer_.out_channels * size_of(layer_.in.format); }
  size_t output_row_size() const {
    return size_t{1} * window.x.output * layer_.out_channels * size_of(layer_.out.format);
  }

 private:
  void run_row(Rows in, int image, int row, bool with_pair, IndexRange pixels, std::byte* out) const;

  Layer layer_;
  SharedMatrix weights_;
  AlignedBuffer padding_;
  DepthwiseKernel kernel_ = nullptr;
  DepthwiseKernel pair_kernel_ = nullptr;
  int band_rows_ = 1;
  int pieces_ = 1;  // of each band
  bool is_parallel_ = false;
};

}  // namespace deputy::cpu
