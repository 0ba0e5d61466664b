// A backend's reasons for declining cases, grouped into its limits.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace deputy::report {

struct GroupedReasons {
  std::vector<std::string> limits;  // those with the most reasons first
  std::vector<int> limit_of;        // for each reason
};

// Reasons are one limit if they differ only in their node, and in numbers, shapes, quoted names and operators. A part
// that is the same in all stays, and one that varies is summed up in braces:
//
//   it has {513 to 4096} channels, and the limit is 512
GroupedReasons group_reasons(std::span<const std::string> reasons);

}  // namespace deputy::report
