#pragma once

#include "deputy/cpu/steps/shared_weights.h"

namespace deputy::cpu {

// Constant weights for a step that multiplies as only a part of its work. Floats give floats, and int8 gives int32.
class Matrix {
 public:
  static constexpr int kMostRows = 8 * kTileRows;

  // out = clamp(in * weights + bias + residual), where only floats have the last term and the clamp.
  struct Product {
    const std::byte* in;
    int rows;
    std::byte* out;
    const int32_t* picked = nullptr;  // the rows of `in` to take, if not its first ones
    const void* bias = nullptr;
    const float* residual = nullptr;
    Clamp clamp = Encoding().clamp();
  };

  Matrix() = default;

  // The tensors are [columns, depth] with one shape, and their results lie side by side.
  Matrix(std::vector<int> tensors, int input_zero_point)
      : tensors_(std::move(tensors)), zero_point_(input_zero_point) {}

  bool empty() const { return tensors_.empty(); }
  Status pack(const Setup& setup);

  // Once packed.
  int columns() const { return columns_; }
  double weights() const { return double{1} * columns_ * depth_; }
  size_t staging_size(int rows) const;
  void multiply(const Kernels& kernels, const Product& product, std::byte* staging) const;

 private:
  std::vector<int> tensors_;
  int zero_point_ = 0;
  bool is_integer_ = false;
  int columns_ = 0;
  int depth_ = 0;
  SharedMatrix packed_;
  GemmKernel kernel_ = nullptr;
  GemmArgs args_{};  // all that is known before a run
};

}  // namespace deputy::cpu
