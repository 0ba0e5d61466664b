// Text that comes from outside.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "deputy/platform/memory.h"

namespace deputy::data {

// A text file as UTF-8. It is UTF-16 if its byte order mark says so, else UTF-8 if valid, else Windows-1252.
Result<std::string> decode_text(Bytes file);

// Safe to show on a terminal: control characters and bytes that are not UTF-8 become escapes such as \x1b.
std::string printable(std::string_view text);

std::string_view trim(std::string_view text);

// Cuts at each of the characters in `separators`, and trims the parts.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);

}  // namespace deputy::data
