#pragma once

#include "deputy/cpu/steps/epilogue.h"
#include "deputy/cpu/steps/shared_weights.h"
#include "deputy/sdk/lowering/padding.h"

namespace deputy::cpu {

// A layer with constant weights, as its lowering describes it.
struct Layer {
  int batch = 1;
  ops::Window window;
  int in_channels = 0;
  int out_channels = 0;
  int groups = 1;
  Weights weights;
  Encoding in;
  Encoding out;
  Clamp clamp;
  // For an input that was quantized at run time: a RunEncoding for each image, or for each row of a matrix.
  Value* input_scales = nullptr;
  bool scale_per_row = false;
};

// Whether its input is multiplied as unsigned bytes, four at a time.
bool uses_byte_dot_products(const Kernels& kernels, const Layer& layer, const Tensor& weights);

inline bool is_identity(const ops::Slide& slide) {
  return slide.taps == 1 && slide.stride == 1 && !meets_padding(slide);
}

// A dense convolution, or a fully connected layer seen as one over an image of one column.
//
// The work is cut into bands of output rows. For each, the input rows that it needs are staged in scratch memory with
// their padding, and bytes are widened to 16 bits or made unsigned; a float input that needs no padding is read in
// place. The matrix product then finds every window by two tables of offsets.
class Convolution final : public WindowedStep {
 public:
  Convolution(Layer layer, Value* in, Value* out);

  const char* name() const override { return is_pointwise_ ? "gemm" : "convolution"; }
  Status prepare(const Setup& setup) override;
  size_t scratch_per_thread() const override { return staged_size_; }
  void run(const Workspace& workspace) const override;

  // For a step that runs a pointwise one as a part of itself. `in` and `out` are where pixel `first` is.
  const Layer& layer() const { return layer_; }
  bool is_pointwise() const;
  ptrdiff_t input_pixel_size() const { return ptrdiff_t{layer_.in_channels} * size_of(layer_.in.format); }
  ptrdiff_t output_pixel_size() const { return ptrdiff_t{layer_.out_channels} * size_of(layer_.out.format); }
  void run_pixels(const Kernels& kernels, const std::byte* in, ptrdiff_t first, int pixels, std::byte* out,
                  std::byte* staging) const;

 private:
  // Output pixels that follow each other.
  struct Band {
    const std::byte* in;  // as the product reads it
    int image;
    ptrdiff_t first_pixel;
    int pixels;
    std::byte* out;
  };

  struct Task {
    int image;
    IndexRange rows;    // of the output
    IndexRange panels;  // of each group
    int band;           // counted through the batch
  };

  void plan_staging();
  void plan_tasks(const Setup& setup);
  Packing choose_packing(const Tensor& weights) const;
  Status pack(const Setup& setup);
  int input_rows(int output_rows) const { return (output_rows - 1) * window.y.stride + window.y.span(); }
  void stage(const Kernels& kernels, const std::byte* image, const RunEncoding* runs, int first_row, int rows,
             std::byte* to) const;
  const RunEncoding* runs_from(int image, ptrdiff_t pixel) const;
  void multiply(const Kernels& kernels, const Band& band, IndexRange panels) const;
  void run_task(const Workspace& workspace, const Task& task, int thread) const;

  Layer layer_;
  Format format_;  // in which the product reads its input
  int group_depth_;
  int group_columns_;
  bool is_pointwise_ = false;
  bool is_staged_ = false;
  int pitch_ = 0;  // elements from one input row to the next, where the product reads them
  size_t staged_size_ = 0;

  int band_rows_ = 0;  // at most
  int panels_ = 0;
  std::vector<Task> tasks_;
  bool is_parallel_ = false;

  SharedMatrix packed_;
  Packing packing_ = Packing::f32;
  std::vector<int32_t> row_offsets_;
  std::vector<int32_t> segment_offsets_;
  GemmKernel kernel_ = nullptr;
  GemmArgs args_{};  // all that is known before a run, for the first panel
};

}  // namespace deputy::cpu
