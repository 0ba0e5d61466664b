#include <algorithm>
#include <cmath>

#include "deputy/cpu/kernels/formats.h"

namespace deputy::cpu {

FixedFactor FixedFactor::of(double factor) {
  if (!(factor > 0)) return {};
  int exponent = 0;
  double mantissa = std::round(0x1p31 * std::frexp(std::min(factor, std::ldexp(0.5, kLargestExponent)), &exponent));
  if (mantissa == 0x1p31) {
    mantissa = 0x1p30;
    ++exponent;
  }
  return exponent < -31 ? FixedFactor{} : FixedFactor{static_cast<int32_t>(mantissa), exponent};
}

double FixedFactor::shortened() const {
  return std::ldexp(std::min(std::round(mantissa * 0x1p-16), 0x1p15 - 1), std::min(exponent - 15, -1));
}

}  // namespace deputy::cpu
