// Tensors as the text of a spec: "1,2.5,nan", or "1+2j,0-1j". Strings are the hex digits of their tensor's bytes.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "deputy/data/array.h"

namespace deputy::drivers {

// Of rank 1, with as many elements as the text has. An error names the value that `type` cannot hold.
Result<data::Array> parse_values(std::string_view text, ElementType type);
Result<Shape> parse_dimensions(std::string_view text);  // no text is a scalar's

// Reads back to the same values.
Result<std::string> to_values(const data::Array& array);

// Zeros, or empty strings.
Result<data::Array> zeros(ElementType type, const Shape& shape);

Result<data::Array> pack_strings(std::span<const std::string_view> strings, const Shape& shape);
Result<std::vector<std::string_view>> unpack_strings(const data::Array& array);

// For every other type. A complex element is two numbers.
int numbers_per_element(ElementType type);
data::Array pack_numbers(std::span<const data::Number> numbers, ElementType type, const Shape& shape);
Result<std::vector<data::Number>> unpack_numbers(const data::Array& array);
std::string number_text(data::Number number, ElementType type);

// Whether arithmetic in this type rounds: floats and complex numbers.
bool is_inexact(ElementType type);

}  // namespace deputy::drivers
