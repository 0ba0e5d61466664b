// Small helpers for all commands.
#pragma once

#include <string_view>
#include <vector>

#include "deputy/base/result.h"

namespace deputy::cli {

void tell(std::string_view message);  // on standard error

// Parses finite numbers with commas between them. `option` is named in an error.
Result<std::vector<double>> parse_numbers(std::string_view option, std::string_view text);

}  // namespace deputy::cli
