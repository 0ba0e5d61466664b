// Lists of operators, for the families of cases that try one idea on each.
#pragma once

#include "deputy/cases/catalog.h"

namespace deputy::cases {

// Adds one node that takes an image of any shape and gives an image. Its results are about as large as its input.
struct ImageOperator {
  std::string name;
  OpCode code;
  Schemes schemes;
  std::function<int(CaseBuilder&, int x)> apply;
};

std::vector<ImageOperator> image_operators();

// Adds one node that works along an axis of any size, and gives a tensor of the same rank and type.
struct AxisOperator {
  OpCode code;
  Schemes schemes;
  std::function<int(CaseBuilder&, int x, int axis)> apply;
};

std::vector<AxisOperator> axis_operators();

}  // namespace deputy::cases
