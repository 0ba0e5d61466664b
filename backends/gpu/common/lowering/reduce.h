#pragma once

#include "deputy/gpu/lowering/lowering.h"

namespace deputy::gpu {

// Combines the middle axis of a value [outer, size, inner]. A sum is multiplied by `scale`, and rescaled from `in` to
// `out` if those are quantized.
struct Reduce {
  int mode = kSum;
  int64_t size = 1;
  int64_t inner = 1;
  Encoding in;
  Encoding out;
  double scale = 1;
  ops::Bounds bounds;
};

Status add_reduce(Lowering& to, const Reduce& reduce, Value* input, Value* result);

}  // namespace deputy::gpu
