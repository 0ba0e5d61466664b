// Rearranging values with the copy kernel. Strides and offsets count a tensor's elements. Where `into` is null, the
// result is a new temporary.
#pragma once

#include "deputy/gpu/lowering/lowering.h"
#include "deputy/ops/slicing.h"

namespace deputy::gpu {

// An axis has the source's stride first. Between elements of two widths, it copies the low words that both have.
Status copy(Lowering& to, Value* from, Value* into, Axes axes, std::array<ptrdiff_t, 2> offsets = {});

// To a dense result. The axes have only the source's strides.
Result<Value*> collect(Lowering& to, Value* from, Axes axes, ptrdiff_t offset = 0, Value* into = nullptr);

Result<Value*> transpose(Lowering& to, Value* from, const Shape& shape, const ops::Permutation& order,
                         Value* into = nullptr);
Result<Value*> slice(Lowering& to, Value* from, const Shape& shape, const ops::Region& region, Value* into = nullptr);

// Tiles it, which for axes of size 1 is to broadcast it.
Result<Value*> repeat(Lowering& to, Value* from, const Shape& shape, const Shape& wanted, Value* into = nullptr);

// Sets every element of `into` to the one of `element`.
Status fill(Lowering& to, Value* element, Value* into);

// One element of the same type as `model`, from the low bytes of a number.
Value* element_like(Lowering& to, const Value& model, int32_t stored);

}  // namespace deputy::gpu
