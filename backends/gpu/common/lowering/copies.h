// Steps of the copy kernel. Strides and offsets count a tensor's elements.
#pragma once

#include "deputy/gpu/lowering/lowering.h"
#include "deputy/sdk/lowering/copies.h"

namespace deputy::gpu {

// Between elements of two widths, it copies the low words that both have.
Status add_copy(Lowering& to, Value* from, Value* into, StridedCopy copy);

// Returns a new temporary, which `copy` must fill densely.
Result<Value*> rearrange(Lowering& to, Value* from, const StridedCopy& copy);

// Tiles or broadcasts a value, or returns it if it has the wanted size already.
Result<Value*> repeat(Lowering& to, Value* from, const Shape& shape, const Shape& wanted);

// Sets the low bytes of every element to those of `stored`, and any others to zero.
Status fill(Lowering& to, Value* into, int32_t stored);

}  // namespace deputy::gpu
