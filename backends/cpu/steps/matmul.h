#pragma once

#include "deputy/cpu/step.h"

namespace deputy::cpu {

// Products [rows, depth] x [depth, columns] of two operands that both change. Neither is packed: a row-major matrix
// already is a row of panels, with a long stride from one depth to the next.
//
// For a result of bytes the operands are Format::int16, and the right one is [pair of depths, column, 2].
class MatMul final : public Step {
 public:
  struct Sizes {
    int rows;
    int depth;
    int columns;
  };

  // `batch` walks over the matrices of the two operands. `scales` has what a unit of each column's integer sum is
  // worth.
  MatMul(Value* left, Value* right, Value* out, Axes batch, Sizes sizes, Encoding encoding, std::vector<float> scales)
      : Step({left, right}, out),
        batch_(std::move(batch)),
        rows_(sizes.rows),
        depth_(sizes.depth),
        columns_(sizes.columns),
        out_(encoding),
        scales_(std::move(scales)) {}

  const char* name() const override { return "matmul"; }
  Status prepare(const Setup& setup) override;
  void run(const Workspace& workspace) const override;

 private:
  Axes batch_;
  int rows_;
  int depth_;
  int columns_;
  Encoding out_;
  Clamp clamp_{};
  std::vector<float> scales_;
  bool is_parallel_ = false;
  std::vector<int32_t> row_offsets_;  // within a band
  AlignedBuffer no_bias_;
  GemmKernel kernel_ = nullptr;
};

// Products of floats [rows, depth] with the transposes of [columns, depth], which are read where they lie.
class TransposedMatMul final : public Step {
 public:
  // Whether this is quicker than a transposition and a MatMul, if so many rows meet each right matrix.
  static bool pays(int64_t rows, int depth);

  TransposedMatMul(Value* left, Value* right, Value* out, Axes batch, MatMul::Sizes sizes)
      : Step({left, right}, out), batch_(std::move(batch)), sizes_(sizes) {}

  const char* name() const override { return "dots"; }
  Status prepare(const Setup& setup) override;
  void run(const Workspace& workspace) const override;

 private:
  Axes batch_;
  MatMul::Sizes sizes_;
  int slices_ = 1;  // of each product's columns
};

}  // namespace deputy::cpu
