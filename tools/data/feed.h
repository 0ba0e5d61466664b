#pragma once

#include <vector>

#include "deputy/data/inputs.h"
#include "deputy/runtime/interpreter.h"

namespace deputy::data {

// Resizes the runner's inputs and allocates its tensors. That checks the limits, but touches little memory.
Status allocate_for(Runner& runner, const std::vector<Shape>& shapes);

// Resizes the runner's inputs to the shapes of these, allocates its tensors, and copies the values in.
Status feed(Runner& runner, const std::vector<Input>& inputs);

}  // namespace deputy::data
