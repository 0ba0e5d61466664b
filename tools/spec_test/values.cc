#include "deputy/drivers/values.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "deputy/data/bytes.h"
#include "deputy/data/slot.h"
#include "deputy/data/text.h"
#include "deputy/graph/numbers.h"
#include "deputy/graph/strings.h"

namespace deputy::drivers {
namespace {

using data::Number;

// The type that data::get() and data::set() are to see.
ElementType number_type(ElementType type) {
  if (type == ElementType::complex64) return ElementType::float32;
  if (type == ElementType::complex128) return ElementType::float64;
  return type == ElementType::bfloat16 ? ElementType::uint16 : type;
}

Status check_has_numbers(ElementType type) {
  DEPUTY_REQUIRE(data::is_numeric(number_type(type)), "a spec cannot hold values of type {}", type);
  return {};
}

Number get_number(const data::Array& numbers, ElementType type, size_t index) {
  const Number stored = data::get(numbers, index);
  if (type == ElementType::boolean) return stored != 0;
  return type == ElementType::bfloat16 ? to_float(BFloat16{static_cast<uint16_t>(stored)}) : stored;
}

void set_number(data::Array& numbers, ElementType type, size_t index, Number value) {
  if (type == ElementType::bfloat16) value = static_cast<uint16_t>(to_bfloat16(static_cast<float>(value)));
  data::set(numbers, index, value);
}

std::string_view without_trailing_separators(std::string_view text) {
  return data::trim(text.substr(0, text.find_last_not_of(",; \t\r\n") + 1));
}

// Takes a number off the front of `text`.
std::optional<Number> take_number(std::string_view& text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  Number number = 0;
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), number);
  if (parsed.ec != std::errc()) return std::nullopt;
  text.remove_prefix(parsed.ptr - text.data());
  return number;
}

// Appends the numbers of one element. Returns whether `text` is one.
bool read_element(std::string_view text, ElementType type, std::vector<Number>& numbers) {
  if (type == ElementType::boolean && (text == "true" || text == "True")) text = "1";
  if (type == ElementType::boolean && (text == "false" || text == "False")) text = "0";
  const std::optional<Number> real = take_number(text);
  numbers.push_back(real.value_or(0));
  if (!real || numbers_per_element(type) == 1) return real && text.empty();
  if (!text.starts_with('+') && !text.starts_with('-')) return false;
  const std::optional<Number> imaginary = take_number(text);
  numbers.push_back(imaginary.value_or(0));
  return imaginary && (text == "j" || text == "i");
}

Result<data::Array> parse_numbers(std::string_view text, ElementType type) {
  DEPUTY_TRY(check_has_numbers(type));
  const std::vector<std::string_view> parts = text.empty() ? std::vector<std::string_view>() : data::split(text, ",");
  constexpr size_t kMostShown = 40;
  const auto fault = [&](size_t index) {
    return Error("value {} is '{}', which is not of type {}", index + 1, parts[index].substr(0, kMostShown), type);
  };
  std::vector<Number> numbers;
  for (size_t i = 0; i < parts.size(); ++i) {
    if (!read_element(parts[i], type, numbers)) return fault(i);
  }
  const data::Array array = pack_numbers(numbers, type, {static_cast<int32_t>(parts.size())});
  const std::vector<Number> kept = DEPUTY_TRY(unpack_numbers(array));
  for (size_t i = 0; i < numbers.size(); ++i) {
    const bool fits = is_inexact(type) ? std::isfinite(kept[i]) == std::isfinite(numbers[i]) : kept[i] == numbers[i];
    if (!fits) return fault(i / numbers_per_element(type));
  }
  return array;
}

Result<data::Array> parse_strings(std::string_view hex) {
  data::Array array{ElementType::string};
  for (size_t i = 0; i < hex.size(); i += 2) {
    uint8_t byte = 0;
    const char* digits = hex.data() + i;
    DEPUTY_REQUIRE(i + 2 <= hex.size() && std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2,
                   "strings are written as pairs of hex digits, and '{}' is not one", hex.substr(i, 2));
    array.bytes.push_back(std::byte{byte});
  }
  const auto count = static_cast<int64_t>(data::integer_at(array.bytes, 0, sizeof(int32_t)));
  array.shape = DEPUTY_TRY(Shape::checked(std::span(&count, 1)));
  return pack_strings(DEPUTY_TRY(unpack_strings(array)), array.shape);
}

}  // namespace

Result<data::Array> parse_values(std::string_view text, ElementType type) {
  text = without_trailing_separators(text);
  return type == ElementType::string ? parse_strings(text) : parse_numbers(text, type);
}

Result<Shape> parse_dimensions(std::string_view text) {
  text = without_trailing_separators(text);
  return text.empty() ? Shape() : data::parse_shape(text).within("'{}'", text);
}

Result<std::string> to_values(const data::Array& array) {
  std::string text;
  if (array.type == ElementType::string) {
    const data::Array packed = DEPUTY_TRY(pack_strings(DEPUTY_TRY(unpack_strings(array)), array.shape));
    for (const std::byte byte : packed.bytes) text += format("{:02x}", std::to_integer<int>(byte));
    return text;
  }
  const std::vector<Number> numbers = DEPUTY_TRY(unpack_numbers(array));
  for (size_t i = 0; i < numbers.size(); ++i) {
    const std::string number = number_text(numbers[i], array.type);
    if (i % numbers_per_element(array.type) == 1) {
      text += format("{}{}j", number.starts_with('-') ? "" : "+", number);
    } else {
      text += i == 0 ? number : ',' + number;
    }
  }
  return text;
}

Result<data::Array> zeros(ElementType type, const Shape& shape) {
  if (type == ElementType::string) return pack_strings(std::vector<std::string_view>(shape.elements()), shape);
  DEPUTY_TRY(check_has_numbers(type));
  return data::Array::zeros(type, shape);
}

Result<data::Array> pack_strings(std::span<const std::string_view> strings, const Shape& shape) {
  data::Array array{ElementType::string, shape};
  array.bytes.resize(DEPUTY_TRY(encoded_size(strings)));
  encode_strings(strings, array.bytes);
  return array;
}

Result<std::vector<std::string_view>> unpack_strings(const data::Array& array) {
  const Strings strings = DEPUTY_TRY(Strings::parse(array.bytes, array.shape.elements()));
  std::vector<std::string_view> views(strings.size());
  for (int i = 0; i < strings.size(); ++i) views[i] = strings[i];
  return views;
}

int numbers_per_element(ElementType type) {
  return type == ElementType::complex64 || type == ElementType::complex128 ? 2 : 1;
}

data::Array pack_numbers(std::span<const Number> numbers, ElementType type, const Shape& shape) {
  data::Array array = data::Array::zeros(type, shape);
  array.type = number_type(type);
  for (size_t i = 0; i < numbers.size(); ++i) set_number(array, type, i, numbers[i]);
  array.type = type;
  return array;
}

Result<std::vector<Number>> unpack_numbers(const data::Array& array) {
  DEPUTY_TRY(check_has_numbers(array.type));
  DEPUTY_REQUIRE(array.bytes.size() == data::byte_size(array.type, array.shape), "{} are not a value of {}{}",
                 count_of(array.bytes.size(), "byte"), array.type, array.shape);
  const data::Array stored{number_type(array.type), array.shape, array.bytes};
  std::vector<Number> numbers(array.shape.elements() * numbers_per_element(array.type));
  for (size_t i = 0; i < numbers.size(); ++i) numbers[i] = get_number(stored, array.type, i);
  return numbers;
}

std::string number_text(Number number, ElementType type) {
  if (type == ElementType::uint64) return std::to_string(static_cast<uint64_t>(number));
  if (!is_inexact(type)) return std::to_string(static_cast<int64_t>(number));
  if (number_type(type) == ElementType::float64) return format("{}", static_cast<double>(number));
  return format("{}", static_cast<float>(number));
}

bool is_inexact(ElementType type) { return type == ElementType::bfloat16 || data::is_floating(number_type(type)); }

}  // namespace deputy::drivers
