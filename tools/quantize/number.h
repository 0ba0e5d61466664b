#pragma once

#include <charconv>

#include "deputy/base/result.h"

namespace deputy::quantize {

template <class T>
Result<T> parse_number(std::string_view text) {
  T value{};
  const char* end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data(), end, value);
  DEPUTY_REQUIRE(parsed.ec == std::errc() && parsed.ptr == end, "'{}' is not a number", text);
  return value;
}

}  // namespace deputy::quantize
