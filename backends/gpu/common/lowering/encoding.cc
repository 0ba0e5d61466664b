#include "deputy/gpu/lowering/encoding.h"

#include <bit>

namespace deputy::gpu {

int storage_type(ElementType type) {
  if (type == ElementType::float32) return kFloat32;
  if (type == ElementType::int8) return kInt8;
  return bit_width(type) >= 32 ? kInt32 : bit_width(type) == 16 ? kInt16 : kUint8;
}

Range range_of(const Encoding& encoding, ops::Bounds bounds) {
  if (is_float(encoding)) return {0, std::bit_cast<int>(bounds.min), std::bit_cast<int>(bounds.max)};
  const auto [least, greatest] = encoding.stored_bounds(bounds);
  return {encoding.zero_point, least, greatest};
}

Result<Encoding> stored_encoding_of(const Tensor& tensor) {
  using enum ElementType;
  const ElementType type = tensor.type == boolean ? uint8 : tensor.type;
  DEPUTY_REQUIRE(type == float32 || type == int32 || type == int16 || type == int8 || type == uint8, "no kernel for {}",
                 type);
  return Encoding{type};
}

}  // namespace deputy::gpu
