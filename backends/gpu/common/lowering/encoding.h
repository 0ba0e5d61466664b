// The SDK's encodings, in the kernels' terms.
#pragma once

#include "deputy/gpu/step.h"
#include "deputy/sdk/lowering/encoding.h"

namespace deputy::gpu {

using sdk::lowering::Encoding;

constexpr bool is_float(const Encoding& encoding) { return encoding.type == ElementType::float32; }
inline bool is_byte(const Encoding& encoding) { return bit_width(encoding.type) == 8; }

// The type of a Value with such elements. Those that no kernel computes with are moved as integers.
int storage_type(ElementType type);

// The elements that stand for reals within the bounds.
Range range_of(const Encoding& encoding, ops::Bounds bounds = {});

// For operators that work on stored numbers, whatever they stand for. It also accepts int32, and bool as uint8.
Result<Encoding> stored_encoding_of(const Tensor& tensor);

}  // namespace deputy::gpu
