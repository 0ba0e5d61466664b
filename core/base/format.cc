#define FMT_HEADER_ONLY
#include "deputy/base/format.h"

#include <fmt/format.h>

namespace deputy {

// A plugin that is built with assertions calls this, and nothing here would.
[[gnu::used]] constexpr auto* kAssertionHandler = &fmt::detail::assert_fail;

std::string format_arguments(fmt::string_view pattern, fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}

std::string count_of(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace deputy
