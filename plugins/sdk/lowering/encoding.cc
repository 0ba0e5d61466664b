#include "deputy/sdk/lowering/encoding.h"

#include <algorithm>
#include <cmath>

#include "deputy/ops/operands.h"

namespace deputy::sdk::lowering {

std::pair<int32_t, int32_t> Encoding::stored_bounds(ops::Bounds bounds) const {
  const auto levels = static_cast<double>(int64_t{1} << bit_width(type));
  const double lowest = type == ElementType::uint8 ? 0 : -levels / 2;
  const auto stored = [&](float real) {
    return static_cast<int32_t>(std::clamp(double{std::round(real / scale)} + zero_point, lowest, lowest + levels - 1));
  };
  return {stored(bounds.min), stored(bounds.max)};
}

Result<Encoding> encoding_of(const Tensor& tensor) {
  using enum ElementType;
  if (tensor.type == float32) return Encoding{};
  DEPUTY_REQUIRE(tensor.type == int8 || tensor.type == uint8 || tensor.type == int16, "no kernel for {}", tensor.type);
  DEPUTY_TRY(ops::expect_per_tensor_quantization(tensor, "an operand"));
  const Encoding encoding{tensor.type, tensor.quantization.scale(), tensor.quantization.zero_point()};
  DEPUTY_REQUIRE(tensor.type != int16 || encoding.zero_point == 0, "no kernel for int16 with a zero point");
  // Kernels multiply scales and their reciprocals in float.
  DEPUTY_REQUIRE(std::abs(std::log2(encoding.scale)) < 50, "the quantization scale {} is too extreme", encoding.scale);
  return encoding;
}

int32_t stored_zero(const Tensor& tensor) {
  return tensor.type == ElementType::float32 || tensor.quantization.empty() ? 0 : tensor.quantization.zero_point();
}

}  // namespace deputy::sdk::lowering
