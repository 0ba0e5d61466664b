// Tensors as the text of a spec: "1,2.5,nan", or "1+2j,0-1j". Strings are the hex digits of their tensor's bytes.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "deputy/io/array.h"

namespace deputy::drivers {

// Of rank 1, with as many elements as the text has. An error names the value that `type` cannot hold.
Result<io::Array> parse_values(std::string_view text, ElementType type);
Result<Shape> parse_dimensions(std::string_view text);  // no text is a scalar's

// Reads back to the same values.
Result<std::string> to_values(const io::Array& array);

// Zeros, or empty strings.
Result<io::Array> zeros(ElementType type, const Shape& shape);

Result<io::Array> pack_strings(std::span<const std::string_view> strings, const Shape& shape);
Result<std::vector<std::string_view>> unpack_strings(const io::Array& array);

// For every other type. A complex element is two numbers.
int numbers_per_element(ElementType type);
io::Array pack_numbers(std::span<const io::Number> numbers, ElementType type, const Shape& shape);
Result<std::vector<io::Number>> unpack_numbers(const io::Array& array);
std::string number_text(io::Number number, ElementType type);

// Whether arithmetic in this type rounds: floats and complex numbers.
bool is_inexact(ElementType type);

}  // namespace deputy::drivers
