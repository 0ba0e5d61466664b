#pragma once

#include <vector>

#include "deputy/data/inputs.h"
#include "deputy/runtime/interpreter.h"

namespace deputy::data {

// Resizes the interpreter's inputs and allocates its tensors. That checks the limits, but touches little memory.
Status allocate_for(Interpreter& interpreter, const std::vector<Shape>& shapes);

// Resizes the interpreter's inputs to the shapes of these, allocates its tensors, and copies the values in.
Status feed(Interpreter& interpreter, const std::vector<Input>& inputs);

}  // namespace deputy::data
