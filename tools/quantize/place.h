#pragma once

#include <compare>

namespace deputy::quantize {

// A tensor or a node, by its indices in the float model.
struct Place {
  int graph = 0;
  int index = 0;

  auto operator<=>(const Place&) const = default;
};

}  // namespace deputy::quantize
