#include "deputy/graph/array.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <random>

namespace deputy::arrays {
namespace {

template <class Visit>
bool visit_numeric(ElementType type, Visit&& visit) {
  // A boolean is handled as its byte, as a file may hold any value there.
  return visit_type<float, double, Float16, int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t>(
      type == ElementType::boolean ? ElementType::uint8 : type, visit);
}

template <class T>
T narrow(Number value) {
  if constexpr (std::is_same_v<T, Float16>) {
    return to_float16(static_cast<float>(value));
  } else if constexpr (std::is_integral_v<T>) {
    using Limits = std::numeric_limits<T>;
    return std::isnan(value) ? 0 : static_cast<T>(std::clamp<Number>(std::round(value), Limits::min(), Limits::max()));
  } else {
    return static_cast<T>(value);
  }
}

}  // namespace

Array Array::zeros(ElementType type, const Shape& shape) {
  return {type, shape, std::vector<std::byte>(byte_size(type, shape))};
}

Array Array::seeded(ElementType type, const Shape& shape, uint32_t seed, uint32_t index) {
  Array array = zeros(type, shape);
  if (!is_numeric(type)) return array;

  // The standard fixes this generator's bits, but not what its distributions make of them.
  std::seed_seq sequence{seed, index};
  std::mt19937 random(sequence);
  const bool floating = is_floating(type);
  if (floating || type == ElementType::boolean || bit_width(type) > 16) {
    for (int64_t i = 0, count = shape.elements(); i < count; ++i)
      set(array, i, floating ? static_cast<double>(random() >> 8) * 0x1p-23 - 1 : static_cast<double>(random() & 1));
  } else {
    for (std::byte& byte : array.bytes) byte = static_cast<std::byte>(random());
  }
  return array;
}

size_t byte_size(ElementType type, const Shape& shape) {
  return (static_cast<size_t>(shape.elements()) * bit_width(type) + 7) / 8;
}

bool is_numeric(ElementType type) {
  return visit_numeric(type, [](auto) {});
}

bool is_floating(ElementType type) {
  return visit_type<Float16, float, double>(type, [](auto) {});
}

Number get(const Array& array, size_t index) {
  Number value = 0;
  visit_numeric(array.type, [&]<class T>(T element) {
    std::memcpy(&element, array.bytes.data() + index * sizeof(T), sizeof(T));
    if constexpr (std::is_same_v<T, Float16>) {
      value = to_float(element);
    } else {
      value = element;
    }
  });
  return value;
}

void set(Array& array, size_t index, Number value) {
  visit_numeric(array.type, [&]<class T>(T) {
    const T element = narrow<T>(value);
    std::memcpy(array.bytes.data() + index * sizeof(T), &element, sizeof(T));
  });
}

}  // namespace deputy::arrays
