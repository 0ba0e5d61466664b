#include "deputy/gpu/lowering/encoding.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "deputy/ops/operands.h"

namespace deputy::gpu {

Range Encoding::range(ops::Bounds bounds) const {
  if (is_float(type)) return {0, std::bit_cast<int>(bounds.min), std::bit_cast<int>(bounds.max)};
  const double values = std::ldexp(1, static_cast<int>(8 * size_of(type)));
  const double lowest = type == kUint8 ? 0 : -values / 2;
  const auto element = [&](float real) {
    return static_cast<int>(std::clamp(double{std::round(real / scale)} + zero, lowest, lowest + values - 1));
  };
  return {zero, element(bounds.min), element(bounds.max)};
}

Result<Encoding> stored_encoding_of(const Tensor& tensor) {
  switch (tensor.type) {
    case ElementType::float32: return Encoding{kFloat32};
    case ElementType::int32: return Encoding{kInt32};
    case ElementType::int16: return Encoding{kInt16};
    case ElementType::int8: return Encoding{kInt8};
    case ElementType::uint8:
    case ElementType::boolean: return Encoding{kUint8};
    default: return Error("no kernel for {}", tensor.type);
  }
}

Result<Encoding> encoding_of(const Tensor& tensor) {
  const Encoding stored = DEPUTY_TRY(stored_encoding_of(tensor));
  if (stored.type == kFloat32) return stored;
  DEPUTY_REQUIRE(ops::is_quantized(tensor), "no kernel for {}", tensor.type);
  DEPUTY_TRY(ops::expect_per_tensor_quantization(tensor, "an operand"));
  const float scale = tensor.quantization.scale();
  const int32_t zero = tensor.quantization.zero_point();
  DEPUTY_REQUIRE(is_byte(stored.type) || zero == 0, "no kernel for int16 with a zero point");
  DEPUTY_REQUIRE(std::abs(std::log2(scale)) < 50, "the scale {} is too extreme for arithmetic in floats", scale);
  return Encoding{stored.type, scale, zero};
}

}  // namespace deputy::gpu
