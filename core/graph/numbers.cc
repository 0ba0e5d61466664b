#include "deputy/graph/numbers.h"

#include <bit>
#include <cmath>

namespace deputy {
namespace {

// The bits, without the sign, of the nearest float with this many bits of fraction. Not limited from above.
uint32_t round_magnitude(float magnitude, int fraction_bits, int bias) {
  if (magnitude < std::ldexp(1.f, 1 - bias)) {
    return static_cast<uint32_t>(std::nearbyint(std::ldexp(magnitude, bias - 1 + fraction_bits)));
  }
  const int dropped = 23 - fraction_bits;
  const auto bits = std::bit_cast<uint32_t>(magnitude);
  return ((bits + (1u << (dropped - 1)) - 1 + (bits >> dropped & 1)) >> dropped) - ((127 - bias) << fraction_bits);
}

}  // namespace

float to_float(Float16 value) {
  const auto bits = static_cast<uint32_t>(value);
  const uint32_t magnitude = bits & 0x7fff;
  constexpr uint32_t kExponentGap = (127 - 15) << 10;  // between the two formats' biases, in a half's position
  const uint32_t normal = (magnitude + (magnitude >= 0x7c00 ? 2 * kExponentGap : kExponentGap)) << 13;
  const auto subnormal = std::bit_cast<uint32_t>(static_cast<float>(static_cast<int32_t>(magnitude)) * 0x1p-24f);
  const uint32_t is_subnormal = magnitude < 0x400 ? ~0u : 0;  // a mask, so that a loop can be vectorized
  return std::bit_cast<float>((subnormal & is_subnormal) | (normal & ~is_subnormal) | (bits & 0x8000) << 16);
}

[[gnu::flatten]] void to_floats(std::span<const Float16> values, float* out) {
  constexpr size_t kRun = 8;  // at -O2, GCC vectorizes only a loop of a known length
  size_t i = 0;
  for (; i + kRun <= values.size(); i += kRun) {
    for (size_t j = 0; j < kRun; ++j) out[i + j] = to_float(values[i + j]);
  }
  for (; i < values.size(); ++i) out[i] = to_float(values[i]);
}

float to_float(BFloat16 value) { return std::bit_cast<float>(static_cast<uint32_t>(value) << 16); }

float to_float(Float8E4M3 value) {
  const auto bits = static_cast<uint32_t>(value);
  if ((bits & 0x7f) == 0x7f) return NAN;
  return to_float(static_cast<Float16>((bits & 0x80) << 8 | (bits & 0x7f) << 7)) * 256;  // the biases are 8 apart
}

float to_float(Float8E5M2 value) { return to_float(static_cast<Float16>(static_cast<uint32_t>(value) << 8)); }

Float16 to_float16(float value) {
  const uint32_t magnitude = std::isnan(value) ? 0x7e00 : std::min(round_magnitude(std::abs(value), 10, 15), 0x7c00u);
  return static_cast<Float16>(magnitude | (std::signbit(value) ? 0x8000 : 0));
}

BFloat16 to_bfloat16(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  return static_cast<BFloat16>(std::isnan(value) ? bits >> 16 | 0x40 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

Float8E4M3 to_float8_e4m3(float value) {
  return static_cast<Float8E4M3>(std::min(round_magnitude(std::abs(value), 3, 7), 0x7fu) |
                                 (std::signbit(value) ? 0x80 : 0));
}

Float8E5M2 to_float8_e5m2(float value) {
  const uint32_t magnitude = std::isnan(value) ? 0x7e : std::min(round_magnitude(std::abs(value), 2, 15), 0x7cu);
  return static_cast<Float8E5M2>(magnitude | (std::signbit(value) ? 0x80 : 0));
}

}  // namespace deputy
