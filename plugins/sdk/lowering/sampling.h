// Where a resized image's rows or columns lie in its input.
#pragma once

#include <functional>
#include <vector>

#include "deputy/ops/resize.h"

namespace deputy::sdk::lowering {

// Between two positions inside the input.
struct Sample {
  int first = 0;
  int second = 0;
  float weight = 0;  // of the second
};

// Gives one for each of the output's positions along an axis.
using Sampler = std::function<std::vector<Sample>(int input_size, int output_size)>;

Sampler sampler_for(const ops::ResizeBilinear& op, ElementType type);
Sampler sampler_for(const ops::ResizeNearestNeighbor& op, ElementType type);

}  // namespace deputy::sdk::lowering
