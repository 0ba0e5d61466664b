#pragma once

#include <string>
#include <vector>

#include "deputy/data/array.h"

namespace deputy::quantize {

// The inputs of one invoke.
struct Sample {
  std::string label;                // for messages: "sample 3", or a file's name
  int graph = 0;                    // the main one, or a signature's
  std::vector<data::Array> inputs;  // in the subgraph's order
};

}  // namespace deputy::quantize
