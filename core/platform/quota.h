#pragma once

#include <optional>
#include <string>

namespace deputy {

// How many processors the process's control groups let it keep busy, rounded up; none if they set no limit. `root`
// stands before /proc and /sys.
std::optional<int> processor_quota(const std::string& root = "");

}  // namespace deputy
