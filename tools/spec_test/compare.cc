#include "deputy/drivers/compare.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "deputy/drivers/values.h"

namespace deputy::drivers {
namespace {

using data::Number;

bool is_quantized(const Output& output) {
  using enum ElementType;
  const ElementType type = output.array.type;
  return output.scale > 0 && (type == int8 || type == uint8 || type == int16);
}

Number allowed_error(const Output& output, Number expected, const Tolerance& tolerance) {
  if (is_quantized(output) && written_type(output) == output.array.type) return tolerance.steps;
  if (is_quantized(output)) {
    // Both values were rounded to float32, which must not decide a case of exactly that many steps.
    const Number error = tolerance.steps * output.scale;
    return error + (std::abs(expected) + error) * std::numeric_limits<float>::epsilon();
  }
  if (!is_inexact(output.array.type)) return 0;
  return std::max<Number>(tolerance.absolute, tolerance.relative * std::abs(expected));
}

// Counts the elements that differ, and keeps the first.
class Mismatches {
 public:
  template <class Describe>
  void add(int64_t element, Describe describe) {
    if (element == last_) return;
    if (count_++ == 0) first_ = format("element {} is {}", element, describe());
    last_ = element;
  }

  std::string text(int64_t total) const {
    return count_ == 0 ? "" : format("{} ({} of {} wrong)", first_, count_, count_of(total, "value"));
  }

 private:
  int64_t count_ = 0;
  int64_t last_ = -1;
  std::string first_;
};

Result<Comparison> compare_strings(const data::Array& actual, const data::Array& expected) {
  const std::vector<std::string_view> got = DEPUTY_TRY(unpack_strings(actual));
  const std::vector<std::string_view> wanted = DEPUTY_TRY(unpack_strings(expected));
  Mismatches mismatches;
  for (int64_t i = 0; i < std::ssize(got); ++i) {
    if (got[i] != wanted[i]) mismatches.add(i, [&] { return format("'{}', not '{}'", got[i], wanted[i]); });
  }
  return Comparison{mismatches.text(std::ssize(got))};
}

}  // namespace

ElementType written_type(const Output& output) {
  return is_quantized(output) && output.array.type != ElementType::uint8 ? ElementType::float32 : output.array.type;
}

Result<data::Array> as_written(const Output& output) {
  if (written_type(output) == output.array.type) return output.array;
  std::vector<Number> numbers = DEPUTY_TRY(unpack_numbers(output.array));
  for (Number& number : numbers) number = (number - output.zero_point) * output.scale;
  return pack_numbers(numbers, written_type(output), output.array.shape);
}

Result<Comparison> compare(const Output& output, const data::Array& expected, const Tolerance& tolerance) {
  const data::Array actual = DEPUTY_TRY(as_written(output));
  const int64_t count = actual.shape.elements();
  if (count != expected.shape.elements()) {
    return Comparison{format("it has {}, not {}", count_of(count, "value"), expected.shape.elements())};
  }
  if (actual.type == ElementType::string) return compare_strings(actual, expected);

  const std::vector<Number> got = DEPUTY_TRY(unpack_numbers(actual));
  const std::vector<Number> wanted = DEPUTY_TRY(unpack_numbers(expected));
  const int parts = numbers_per_element(actual.type);
  Comparison comparison;
  Mismatches mismatches;
  for (int64_t i = 0; i < std::ssize(got); ++i) {
    if (got[i] == wanted[i] || (std::isnan(got[i]) && std::isnan(wanted[i]))) continue;
    if (const Number error = std::abs(got[i] - wanted[i]); std::isfinite(error)) {
      comparison.largest_error = std::max(comparison.largest_error, static_cast<double>(error));
      if (error <= allowed_error(output, wanted[i], tolerance)) continue;
    }
    mismatches.add(i / parts, [&] {
      const char* part = i % parts == 0 ? ", in its real part" : ", in its imaginary part";
      return format("{}, not {}{}", number_text(got[i], actual.type), number_text(wanted[i], actual.type),
                    parts == 1 ? "" : part);
    });
  }
  comparison.difference = mismatches.text(count);
  return comparison;
}

}  // namespace deputy::drivers
