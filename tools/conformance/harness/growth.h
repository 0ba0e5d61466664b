// Tells a leak from a cache by how the process grows.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "deputy/base/result.h"

namespace deputy::conformance {

// Calls `step` `warm_up` times, and then in rounds that double in length, for as long as the process grows. A cache
// fills up, but a leak grows in every round, even in a container that doubles. Says what leaks for each `unit`, of the
// heap, mappings, descriptors and threads. It stops without a finding when `step` gives false.
Result<std::optional<std::string>> find_leak(int warm_up, std::string_view unit,
                                             const std::function<Result<bool>()>& step);

}  // namespace deputy::conformance
