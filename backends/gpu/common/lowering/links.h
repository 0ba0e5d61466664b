// Elementwise functions in each of their arithmetics, and the step that applies one.
#pragma once

#include "deputy/gpu/lowering/lowering.h"

namespace deputy::gpu {

// Integers are turned into reals and back.
Link link_through_reals(int function, Encoding x, Encoding y, Encoding result, ops::Bounds bounds = {});

// On stored integers.
Link link_of_whole_numbers(int function, Range range);

// Identity, abs, add, sub or mul on quantized integers, with TFLite's roundings.
Link link_in_fixed_point(int function, Encoding x, Encoding y, Encoding result, ops::Bounds bounds);

void add_map(Lowering& to, Value* input, const Link& link, Value* result);

// The same for a function of two values, which are broadcast to `shape`.
struct Shaped {
  Value* value;
  Shape shape;
};
Status add_map(Lowering& to, Shaped x, Shaped y, Link link, Value* result, const Shape& shape);

}  // namespace deputy::gpu
