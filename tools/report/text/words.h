// Quantities and lists as a reader likes them.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "deputy/base/format.h"
#include "deputy/data/signature.h"
#include "deputy/data/text.h"

namespace deputy::report {

// A printable line of text, with its newline.
template <class... Args>
std::string line(fmt::format_string<Args...> pattern, Args&&... args) {
  return data::printable(format_arguments(pattern, fmt::make_format_args(args...))) + '\n';
}

std::string duration(int64_t nanoseconds);  // "12.3 ms"
std::string memory(int64_t bytes);          // "1.50 MiB"

// "0-4, 7, 9-12"; and after `most` such parts, "...".
std::string index_ranges(std::span<const int32_t> indices, size_t most = 4);

// "3 CONV_2D, 1 ADD", the most frequent first; and after `most` names, "5 others".
std::string tally(const std::vector<std::string>& names, size_t most = 4);

// Says which signature was used and names the others. It is empty if none was chosen and none was left out.
std::string signature_line(const data::SignatureCoverage& coverage);

}  // namespace deputy::report
