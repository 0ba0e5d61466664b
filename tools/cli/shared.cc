#include "shared.h"

#include <charconv>
#include <cmath>

#include "deputy/base/log.h"
#include "deputy/data/text.h"

namespace deputy::cli {

Result<std::vector<double>> parse_numbers(std::string_view option, std::string_view text) {
  std::vector<double> numbers;
  if (text.empty()) return numbers;
  for (const std::string_view part : data::split(text, ",")) {
    const char* end = part.data() + part.size();
    const auto parsed = std::from_chars(part.data(), end, numbers.emplace_back());
    DEPUTY_REQUIRE(parsed.ec == std::errc() && parsed.ptr == end && std::isfinite(numbers.back()),
                   "{}: '{}' is not a number", option, part);
  }
  return numbers;
}

void tell(std::string_view message) { log_line(data::printable(message)); }

}  // namespace deputy::cli
