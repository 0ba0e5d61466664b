// Operators that take signals to the frequency domain.
#pragma once

#include "deputy/ops/definition.h"

namespace deputy::ops {

// Inputs: float32 [..., row, column]; two powers of 2, to which each plane is cut or padded with zeros. The complex64
// output leaves out the columns that mirror others.
struct Rfft2D {
  static constexpr Identity id{OpCode::rfft2d, "Rfft2dOptions"};
  static constexpr Arity arity{.inputs = 2};
  static constexpr Traits traits = sum_of(count::first_input).reading(count::sorting);

  Result<Shapes> infer(const Operands& in) const;
};

Definitions spectral_definitions();

}  // namespace deputy::ops
