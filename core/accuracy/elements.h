// Loops over the elements of arrays of any type. They are typed, since a check may visit every activation of a model.
#pragma once

#include <cmath>
#include <cstring>
#include <limits>

#include "deputy/graph/array.h"

namespace deputy::accuracy {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

// A complex number counts as its two parts, and a type that we cannot read as its bytes.
template <class Visit>
void visit_stored_type(ElementType type, Visit&& visit) {
  if (type == ElementType::complex64) type = ElementType::float32;
  if (type == ElementType::complex128) type = ElementType::float64;
  if (!visit_type<float, double, Float16, int8_t, int16_t, int32_t, int64_t, uint16_t, uint32_t, uint64_t>(type, visit))
    visit(uint8_t{});
}

template <class T>
auto element_at(const arrays::Array& array, size_t index) {
  T element;
  std::memcpy(&element, &array.bytes[index * sizeof(T)], sizeof(T));
  if constexpr (std::is_same_v<T, Float16>) {
    return to_float(element);
  } else {
    return element;
  }
}

// It is 0 between two NaNs, and infinite from any other number to one. No two 64-bit integers are rounded together.
template <class T>
double gap_between(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<double>(static_cast<uint64_t>(std::max(a, b)) - static_cast<uint64_t>(std::min(a, b)));
  } else {
    if (a == b || (std::isnan(a) && std::isnan(b))) return 0;
    return std::isfinite(a) && std::isfinite(b) ? std::abs(double{a} - double{b}) : kInfinity;
  }
}

// Calls visit(index, element of a, element of b, gap). The arrays have one type and size. Returns the number of calls.
template <class Visit>
size_t for_each_pair(const arrays::Array& a, const arrays::Array& b, Visit&& visit) {
  size_t count = 0;
  visit_stored_type(a.type, [&]<class T>(T) {
    count = a.bytes.size() / sizeof(T);
    for (size_t i = 0; i < count; ++i) {
      const auto first = element_at<T>(a, i), second = element_at<T>(b, i);
      visit(i, static_cast<double>(first), static_cast<double>(second), gap_between(first, second));
    }
  });
  return count;
}

inline bool have_one_shape(const arrays::Array& a, const arrays::Array& b) {
  return a.shape == b.shape && a.bytes.size() == b.bytes.size();
}

}  // namespace deputy::accuracy
