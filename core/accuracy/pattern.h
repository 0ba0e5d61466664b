// What the wrong elements of a result have in common, which often names the bug.
#pragma once

#include <span>
#include <string>

#include "deputy/graph/array.h"

namespace deputy::accuracy {

struct Pattern {
  std::string text;           // such as "all in channels 512 and up"; empty if they share nothing
  bool is_unwritten = false;  // they still hold the bytes that the output was filled with before the run
};

// `wrong` are ascending indices into the flattened array, and there is at least one.
Pattern find_pattern(const arrays::Array& actual, std::span<const int64_t> wrong);

}  // namespace deputy::accuracy
