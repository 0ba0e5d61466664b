#include "deputy/gpu/step.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "deputy/base/math.h"

namespace deputy::gpu {

Divisor divisor(int64_t value) {
  const auto shift = static_cast<int>(std::bit_width(static_cast<uint32_t>(value - 1)));
  return {static_cast<int>(value), static_cast<int>(ceil_div(int64_t{1} << (31 + shift), value)), shift};
}

// A shift must be of less than 32 places. The largest factor saturates every value but 0.
Factor factor(double real) {
  int exponent = 0;
  const int64_t mantissa = std::llround(0x1p31 * std::frexp(std::min(real, 0x1p29), &exponent));
  if (exponent < -31) return {};
  return mantissa > INT32_MAX ? Factor{1 << 30, exponent + 1} : Factor{static_cast<int>(mantissa), exponent};
}

}  // namespace deputy::gpu
