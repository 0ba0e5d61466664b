// What a tensor's elements stand for.
#pragma once

#include "deputy/gpu/step.h"
#include "deputy/ops/activation.h"

namespace deputy::gpu {

struct Encoding {
  int type = kFloat32;
  float scale = 1;
  int32_t zero = 0;

  // The elements that stand for reals within the bounds.
  Range range(ops::Bounds bounds = {}) const;
};

// Float32, or integers of 8 or 16 bits with one scale.
Result<Encoding> encoding_of(const Tensor& tensor);

// For operators that work on stored numbers, whatever they stand for. Also int32 and bool.
Result<Encoding> stored_encoding_of(const Tensor& tensor);

}  // namespace deputy::gpu
