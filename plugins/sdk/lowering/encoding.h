// How a tensor's elements stand for real numbers.
#pragma once

#include "deputy/graph/graph.h"
#include "deputy/ops/activation.h"

namespace deputy::sdk::lowering {

// An integer element x stands for (x - zero_point) * scale.
struct Encoding {
  ElementType type = ElementType::float32;
  float scale = 1;
  int32_t zero_point = 0;

  // For int8, uint8, int16 and int32. Returns the least and the greatest element that stand for reals within
  // `bounds`, which is how a fused activation becomes a clamp.
  std::pair<int32_t, int32_t> stored_bounds(ops::Bounds bounds = {}) const;
};

// Accepts float32, and integers of 8 or 16 bits with one scale. The error for any other tensor is a reason to decline.
Result<Encoding> encoding_of(const Tensor& tensor);

// The element that stands for zero, with which padding is filled.
int32_t stored_zero(const Tensor& tensor);

}  // namespace deputy::sdk::lowering
