#pragma once

#include "deputy/cpu/step.h"

namespace deputy::cpu {

// An elementwise function with its types and constants.
struct Formula {
  Formula(Function f, Encoding first, Encoding second, Encoding result, ops::Bounds bounds = {});
  explicit Formula(Function f, ops::Bounds bounds = {}) : Formula(f, {}, {}, {}, bounds) {}  // on floats

  MapKernel kernel(const Kernels& kernels) const { return kernels.map(function, in, out); }

  Function function;
  Format in;
  Format out;
  MapParams params;
};

// Results for all 256 bytes, by their bits; with room for a kernel to read past the end.
struct ByteTable {
  static ByteTable identity();

  // Applies `formula` to these bytes, and for a function of two to the bytes or the single byte of `second`.
  static ByteTable of(const Kernels& kernels, const Formula& formula, MapOperand first, MapOperand second = {});

  MapOperand operand() const { return {bytes.data(), 0, true}; }
  Formula as_lookup(Format in, Format out) const;

  std::array<uint8_t, 256 + DEPUTY_BUFFER_ALIGNMENT> bytes{};
};

void run_rows(MapKernel kernel, MapArgs args, const Formula& formula);

// How an operand's elements meet those of the result.
enum class Access { dense, scalar, row, other };

// One formula over one operand, or over two that are broadcast.
class Map final : public Step {
 public:
  Map(const Formula& f, Value* in, Value* out);
  Map(const Formula& f, Value* left, const Shape& left_shape, Value* right, const Shape& right_shape, Value* out);

  Access access(int operand) const;
  int columns() const { return axes_.back().count; }  // the length of an operand with Access::row

  const char* name() const override { return formula.function == Function::lookup ? "lookup" : "elementwise"; }
  Status prepare(const Setup& setup) override;
  void run(const Workspace& workspace) const override;

  Formula formula;

 private:
  void run_block(std::array<ptrdiff_t, 2> offsets, ptrdiff_t out_offset, int rows, int columns) const;

  Axes axes_;
  MapKernel kernel_ = nullptr;
  int tasks_ = 1;
};

}  // namespace deputy::cpu
