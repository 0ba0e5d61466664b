#include "deputy/accuracy/bounds.h"

#include <algorithm>
#include <cmath>

namespace deputy::accuracy {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// A complex number is compared as its two parts, and a type that we cannot read as its bytes.
arrays::Array as_numbers(const arrays::Array& array) {
  if (arrays::is_numeric(array.type)) return array;
  const ElementType type = array.type == ElementType::complex64    ? ElementType::float32
                           : array.type == ElementType::complex128 ? ElementType::float64
                                                                   : ElementType::uint8;
  return {type, {static_cast<int32_t>(array.bytes.size() * 8 / bit_width(type))}, array.bytes};
}

std::string position(const Shape& shape, int64_t index) {
  Shape at = shape;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    at[axis] = static_cast<int32_t>(index % shape[axis]);
    index /= shape[axis];
  }
  return to_string(at);
}

}  // namespace

// The floor leaves room for a fast exponential or reciprocal. Rounding errors add up as a random walk does.
double Accuracy::float_bound(int64_t terms) const {
  return std::max({1e-5, 4 * roundoff(), 4 * Accuracy().roundoff() * std::sqrt(static_cast<double>(terms))});
}

double Accuracy::bound(const Tensor& tensor, double value, int64_t terms) const {
  const bool is_complex = tensor.type == ElementType::complex64 || tensor.type == ElementType::complex128;
  if (!arrays::is_floating(tensor.type) && !is_complex)
    return !exact && !tensor.quantization.empty() && arrays::is_numeric(tensor.type) ? 1 : 0;
  const Accuracy stored{.half = half || tensor.type == ElementType::float16};
  return stored.float_bound(terms) * std::max(1.0, std::abs(value));
}

Difference compare(const Tensor& tensor, const arrays::Array& expected, const arrays::Array& actual,
                   const Accuracy& accuracy, int64_t terms, double slack) {
  if (actual.shape != expected.shape || actual.bytes.size() != expected.bytes.size()) {
    return {kInfinity, kInfinity, format("has shape {}, but should have {}", actual.shape, expected.shape)};
  }
  if (actual.bytes == expected.bytes) return {};
  const arrays::Array right = as_numbers(expected), given = as_numbers(actual);

  Difference result;
  int64_t wrong = 0, worst = 0;
  const auto bound_at = [&](arrays::Number value) {
    return accuracy.bound(tensor, static_cast<double>(value), terms) + slack;
  };
  for (int64_t i = 0; i < right.shape.elements(); ++i) {
    const arrays::Number a = arrays::get(right, i), b = arrays::get(given, i);
    if (a == b || (std::isnan(a) && std::isnan(b))) continue;
    const double error = std::isfinite(a) && std::isfinite(b) ? static_cast<double>(std::abs(a - b)) : kInfinity;
    const double ratio = std::isfinite(error) && bound_at(a) > 0 ? error / bound_at(a) : kInfinity;
    result.largest = std::max(result.largest, error);
    wrong += ratio > 1 ? 1 : 0;
    if (ratio > result.ratio) worst = i;
    result.ratio = std::max(result.ratio, ratio);
  }
  if (result.ok()) return result;
  const auto value = static_cast<double>(arrays::get(right, worst));
  result.message =
      format("is wrong in {} of {}; at {} it is {:.7g}, but should be {:.7g} within {:.2g}", wrong,
             count_of(right.shape.elements(), "element"), position(right.shape, worst),
             static_cast<double>(arrays::get(given, worst)), value, std::isfinite(value) ? bound_at(value) : 0);
  return result;
}

double distance(const arrays::Array& a, const arrays::Array& b) {
  if (a.shape != b.shape || a.bytes == b.bytes) return 0;
  const arrays::Array first = as_numbers(a), second = as_numbers(b);
  double largest = 0;
  for (int64_t i = 0; i < first.shape.elements(); ++i) {
    const auto gap = static_cast<double>(std::abs(arrays::get(first, i) - arrays::get(second, i)));
    if (std::isfinite(gap)) largest = std::max(largest, gap);
  }
  return largest;
}

}  // namespace deputy::accuracy
