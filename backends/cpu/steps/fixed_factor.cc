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

int32_t FixedFactor::short_mantissa() const { return std::min(((mantissa >> 15) + 1) >> 1, INT16_MAX); }

double FixedFactor::shortened() const { return std::ldexp(short_mantissa(), exponent - 15); }

FixedFactor FixedFactor::divided_by(int count) const {
  const int bits = std::min(std::ilogb(count), 31 + exponent);
  return {static_cast<int32_t>((int64_t{mantissa} << bits) / count), exponent - bits};
}

}  // namespace deputy::cpu
