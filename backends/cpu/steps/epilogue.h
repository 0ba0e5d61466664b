#pragma once

#include "deputy/cpu/steps/map.h"
#include "deputy/ops/window.h"

namespace deputy::cpu {

// Elementwise work that a step does on each block of its result while that is still in a register or in the cache.
class Epilogue {
 public:
  // The result has `columns` values to a row. `is_gemm` says that the kernel can add a float operand and apply slopes.
  Epilogue(Format format, Clamp clamp, int columns, bool is_gemm)
      : format_(format), clamp_(clamp), columns_(columns), is_gemm_(is_gemm) {}

  // Takes over `map`, whose operand number `slot` is the result, if it can.
  bool absorb(const Map& map, int slot, const Kernels& kernels);

  // What the kernel does itself: first the residual, then the slopes, then the clamp.
  const Value* residual() const { return residual_; }
  const Value* slopes() const { return slopes_; }
  Clamp clamp() const { return clamp_; }

  // Does the rest, on a block of the result. `result` is where its first row begins.
  void finish(std::byte* result, ptrdiff_t row, int rows, int column, int columns) const {
    if (!stages_.empty()) run_stages(result, row, rows, column, columns);
  }

 private:
  void run_stages(std::byte* result, ptrdiff_t row, int rows, int column, int columns) const;

  struct Stage {
    Formula formula;
    MapKernel kernel;
    int slot;
    const Value* other;
    Access access;
  };

  Format format_;
  Clamp clamp_;
  int columns_;
  bool is_gemm_;
  const Value* residual_ = nullptr;
  const Value* slopes_ = nullptr;
  std::vector<Stage> stages_;
};

// A window that slides over an image: what padding fuses into, and what elementwise steps fuse onto.
class WindowedStep : public Step {
 public:
  WindowedStep(Value* in, Value* out, const ops::Window& w, Encoding encoding, Epilogue finishing)
      : Step({in}, out), window(w), input_encoding(encoding), epilogue(std::move(finishing)) {}

  ops::Window window;
  Encoding input_encoding;
  Epilogue epilogue;
  Shape image_shape;  // of the input; left empty by a step that does not read it as an image
};

}  // namespace deputy::cpu
