// Text that comes from outside.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "deputy/platform/memory.h"

namespace deputy::data {

// Gives a file in UTF-8 or UTF-16 as UTF-8, without any byte order mark. Any other encoding is an error that gives the
// line, since a guess could turn it into the wrong letters.
Result<std::string> decode_text(Bytes file);
Result<std::string> read_text(const std::string& path);  // its errors name the path

// Safe to show on a terminal: control characters and bytes that are not UTF-8 become escapes such as \x1b.
std::string printable(std::string_view text);

std::string_view trim(std::string_view text);

// Cuts at each of the characters in `separators`, and trims the parts.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);

}  // namespace deputy::data
