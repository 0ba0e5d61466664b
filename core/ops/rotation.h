// The rotation with which a quantizer spreads outliers over their neighbours.
#pragma once

#include "deputy/ops/definition.h"

namespace deputy::ops {

// Multiplies every `size` consecutive values by the orthonormal Hadamard matrix of that size.
struct HadamardRotation {
  static constexpr Identity id{OpCode::custom, "", "aeq.hadamard_rotation"};
  static constexpr Arity arity{.inputs = 1};
  static constexpr Traits traits = kOnePass;

  int size = 1;

  // The options are a FlexBuffers map. As in LiteRT, its random_binary_vector has no effect.
  static Result<HadamardRotation> parse(Bytes options);
  std::vector<uint8_t> serialize() const;

  Result<Shapes> infer(const Operands& in) const;
};

Definitions rotation_definitions();

}  // namespace deputy::ops
