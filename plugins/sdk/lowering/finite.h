#pragma once

#include <bit>
#include <span>

#include "deputy/base/result.h"

namespace deputy::sdk::lowering {

// For kernels that multiply a window's padding as zeros, where the operator's formula has no term at all.
inline Status expect_finite_weights(std::span<const float> weights) {
  constexpr uint32_t kExponent = 0x7f800000, kExponentUnit = 0x00800000;
  uint32_t carries = 0;  // only the largest exponent carries into the sign, and this loop vectorizes
  for (const float weight : weights) carries |= (std::bit_cast<uint32_t>(weight) & kExponent) + kExponentUnit;
  DEPUTY_REQUIRE(carries >> 31 == 0, "a weight that is not finite would turn the padding into NaN");
  return {};
}

}  // namespace deputy::sdk::lowering
