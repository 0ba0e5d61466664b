// Elementwise functions in each of their arithmetics, and the step that applies one.
#pragma once

#include "deputy/gpu/lowering/lowering.h"

namespace deputy::gpu {

// Computes in floats. Quantized operands are dequantized first, and a quantized result is quantized again.
PostOp op_through_reals(int function, Encoding x, Encoding y, Encoding result, ops::Bounds bounds = {});

// Computes on the stored integers, and ignores any scale.
PostOp op_on_integers(int function, Range range);

// Identity, abs, add, sub or mul on quantized integers, with TFLite's roundings.
PostOp op_in_fixed_point(int function, Encoding x, Encoding y, Encoding result, ops::Bounds bounds);

void add_map(Lowering& to, Value* input, const PostOp& post_op, Value* result);

// The same for a function of two values, which are broadcast to `shape`.
struct Shaped {
  Value* value;
  Shape shape;
};
Status add_map(Lowering& to, Shaped x, Shaped y, PostOp post_op, Value* result, const Shape& shape);

}  // namespace deputy::gpu
