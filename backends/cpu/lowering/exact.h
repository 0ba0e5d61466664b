// Elementwise formulas that give the reference's bytes, for exact=true.
#pragma once

#include <optional>

#include "deputy/cpu/steps/map.h"

namespace deputy::cpu {

// Both return nothing if the operator has no exact formula for these types.
std::optional<Formula> exact_unary(const Kernels& kernels, OpCode code, Encoding in, Encoding out);
std::optional<Formula> exact_binary(Function function, Encoding left, Encoding right, Encoding out, ops::Bounds bounds);

}  // namespace deputy::cpu
