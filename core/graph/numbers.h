// The element types that C++ does not have, or has in a heavy header.
#pragma once

#include <complex>

#include "deputy/graph/element_type.h"
#include "deputy/platform/memory.h"

namespace deputy {

// Bits, as Float16 is.
enum class BFloat16 : uint16_t {};
enum class Float8E4M3 : uint8_t {};  // has no infinity
enum class Float8E5M2 : uint8_t {};

DEPUTY_ELEMENT_TYPE(BFloat16, bfloat16);
DEPUTY_ELEMENT_TYPE(Float8E4M3, float8_e4m3fn);
DEPUTY_ELEMENT_TYPE(Float8E5M2, float8_e5m2);
DEPUTY_ELEMENT_TYPE(std::complex<float>, complex64);
DEPUTY_ELEMENT_TYPE(std::complex<double>, complex128);

void to_floats(std::span<const Float16> values, float* out);
float to_float(BFloat16 value);
float to_float(Float8E4M3 value);
float to_float(Float8E5M2 value);

// These round to nearest, ties to even. What is too large becomes infinity, or NaN where there is none.
BFloat16 to_bfloat16(float value);
Float8E4M3 to_float8_e4m3(float value);
Float8E5M2 to_float8_e5m2(float value);

// An element of an int4, uint4, int2, int8 or uint8 tensor. Within a byte, the low bits come first.
inline int small_integer(ElementType type, Bytes bytes, size_t index) {
  using enum ElementType;
  const unsigned bits = type == int2 ? 2 : type == int4 || type == uint4 ? 4 : 8;
  const int value = (static_cast<int>(bytes[index * bits / 8]) >> (index * bits % 8)) & ((1 << bits) - 1);
  const int sign = type == uint4 || type == uint8 ? 0 : 1 << (bits - 1);
  return (value ^ sign) - sign;
}

}  // namespace deputy
