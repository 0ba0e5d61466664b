// Operators that make a tensor from a description of it.
#pragma once

#include "deputy/ops/definition.h"

namespace deputy::ops {

// Inputs: a shape and a value.
struct Fill {
  static constexpr Identity id{OpCode::fill};
  static constexpr Arity arity{.inputs = 2};
  static constexpr Traits traits = kOnePass;

  Result<Shapes> infer(const Operands& in) const;
};

struct ZerosLike {
  static constexpr Identity id{OpCode::zeros_like};
  static constexpr Arity arity{.inputs = 1};
  static constexpr Traits traits = kOnePass;

  Result<Shapes> infer(const Operands& in) const;
};

// Inputs: indices, the size of the new axis, the value at each index, and the value elsewhere. An index that is out of
// range marks nothing.
struct OneHot {
  static constexpr Identity id{OpCode::one_hot, "OneHotOptions"};
  static constexpr Arity arity{.inputs = 4};
  static constexpr Traits traits = kOnePass;
  static constexpr int kOn = 2;
  static constexpr int kOff = 3;

  int axis = 0;

  static constexpr auto fields = std::tuple{Field{"axis", &OneHot::axis}};

  Result<int> resolved_axis(const Operands& in) const { return resolve_axis(axis, in[0].shape.rank() + 1); }
  Result<Shapes> infer(const Operands& in) const;
};

// Inputs: the start, a limit that is not reached, and a step towards it.
struct Range {
  static constexpr Identity id{OpCode::range};
  static constexpr Arity arity{.inputs = 3};
  static constexpr Traits traits = kOnePass;

  Result<Shapes> infer(const Operands& in) const;
};

// The shape to which two listed shapes broadcast. They are data, so it is the kernel that checks them.
struct BroadcastArgs {
  static constexpr Identity id{OpCode::broadcast_args};
  static constexpr Arity arity{.inputs = 2};
  static constexpr Traits traits = kOnePass;

  Result<Shapes> infer(const Operands& in) const;
};

Definitions generation_definitions();

}  // namespace deputy::ops
