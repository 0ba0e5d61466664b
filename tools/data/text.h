// Text that comes from outside.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace deputy::data {

// Safe to show on a terminal: control characters and bytes that are not UTF-8 become escapes such as \x1b.
std::string printable(std::string_view text);

std::string_view trim(std::string_view text);

// Cuts at each of the characters in `separators`, and trims the parts.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);

}  // namespace deputy::data
