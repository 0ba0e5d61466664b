// A command's report as one HTML page, which needs no other file and no network.
#pragma once

#include <string>
#include <string_view>

namespace deputy::report {

enum class Page { plan, diff, conform, quantize };

// `json` is what the command prints with --json. Its strings may hold anything, and are shown as text.
std::string to_html(Page kind, std::string_view json);

}  // namespace deputy::report
