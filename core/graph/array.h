#pragma once

#include <string>
#include <vector>

#include "deputy/graph/element_type.h"
#include "deputy/graph/shape.h"
#include "deputy/platform/memory.h"

namespace deputy::arrays {

// A tensor's value apart from any model: row-major, in this machine's byte order.
struct Array {
  ElementType type = ElementType::float32;
  Shape shape;
  std::vector<std::byte> bytes;

  static Array zeros(ElementType type, const Shape& shape);

  // The same on every machine. Floats lie between -1 and 1, and 8- and 16-bit integers anywhere in their range. Wider
  // integers are 0 or 1, as they tend to be indices. Types that are not numeric get zeros.
  static Array seeded(ElementType type, const Shape& shape, uint32_t seed, uint32_t index);

  bool operator==(const Array&) const = default;
};

size_t byte_size(ElementType type, const Shape& shape);

// Holds any element of a numeric type exactly, 64-bit integers included.
using Number = long double;

// Whether get() and set() know the type: booleans, integers of whole bytes, and floats of 16 to 64 bits.
bool is_numeric(ElementType type);
bool is_floating(ElementType type);

Number get(const Array& array, size_t index);
void set(Array& array, size_t index, Number value);  // rounds and saturates for an integer type

}  // namespace deputy::arrays
