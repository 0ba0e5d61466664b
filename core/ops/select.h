// Inputs: a boolean condition, the values to take where it holds, and those to take elsewhere. Stored values are
// copied, whatever their quantization.
#pragma once

#include "deputy/ops/definition.h"

namespace deputy::ops {

// The values have one shape. The condition has it too, or is a scalar, or has one element for each outermost index.
struct Select {
  static constexpr Identity id{OpCode::select};
  static constexpr Arity arity{.inputs = 3};
  static constexpr Traits traits = kOnePass;

  Result<Shapes> infer(const Operands& in) const;
};

// All three inputs are broadcast against each other.
struct SelectV2 {
  static constexpr Identity id{OpCode::select_v2};
  static constexpr Arity arity{.inputs = 3};
  static constexpr Traits traits = kOnePass;

  Result<Shapes> infer(const Operands& in) const;
};

Definitions select_definitions();

}  // namespace deputy::ops
