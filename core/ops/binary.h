// Functions of two elements. The inputs have one type and are broadcast against each other.
#pragma once

#include "deputy/ops/activation.h"
#include "deputy/ops/definition.h"

namespace deputy::ops {

// NumPy's rule: shapes are aligned at the back, and a dimension of 1 stretches.
Result<Shape> broadcast(const Shape& a, const Shape& b);

// Either the operands each have a scale of their own, or none has any.
Result<Shapes> infer_arithmetic(const Operands& in);
Result<Shapes> infer_clamped_arithmetic(const Operands& in, Activation activation);
// The operands are their stored values, whatever their quantization.
Result<Shapes> infer_selection(const Operands& in);
// The same for any number of inputs, but they have one shape.
Result<Shapes> infer_without_broadcast(const Operands& in);
// The output is boolean. Both inputs have one scale each, or neither has any.
Result<Shapes> infer_comparison(const Operands& in);

struct Add {
  static constexpr Identity id{OpCode::add, "AddOptions"};
  static constexpr Arity arity{.inputs = 2};
  static constexpr Traits traits = kOnePass;

  Activation activation = Activation::none;
  bool pot_scale_int16 = true;  // int16 scales that are powers of two call for shifts, which round otherwise

  static constexpr auto fields =
      std::tuple{Field{"fused_activation_function", &Add::activation}, Field{"pot_scale_int16", &Add::pot_scale_int16}};

  Result<Shapes> infer(const Operands& in) const { return infer_clamped_arithmetic(in, activation); }
};

struct Sub {
  static constexpr Identity id{OpCode::sub, "SubOptions"};
  static constexpr Arity arity{.inputs = 2};
  static constexpr Traits traits = kOnePass;

  Activation activation = Activation::none;
  bool pot_scale_int16 = true;  // as in Add

  static constexpr auto fields =
      std::tuple{Field{"fused_activation_function", &Sub::activation}, Field{"pot_scale_int16", &Sub::pot_scale_int16}};

  Result<Shapes> infer(const Operands& in) const { return infer_clamped_arithmetic(in, activation); }
};

struct Mul {
  static constexpr Identity id{OpCode::mul, "MulOptions"};
  static constexpr Arity arity{.inputs = 2};
  static constexpr Traits traits = kOnePass;

  Activation activation = Activation::none;

  static constexpr auto fields = std::tuple{Field{"fused_activation_function", &Mul::activation}};

  Result<Shapes> infer(const Operands& in) const;  // int16 inputs may have an 8-bit output
};

struct Div {
  static constexpr Identity id{OpCode::div, "DivOptions"};
  static constexpr Arity arity{.inputs = 2};
  static constexpr Traits traits = kOnePass;

  Activation activation = Activation::none;

  static constexpr auto fields = std::tuple{Field{"fused_activation_function", &Div::activation}};

  Result<Shapes> infer(const Operands& in) const { return infer_clamped_arithmetic(in, activation); }
};

// A remainder takes a step for each power of two between its operands.
inline int64_t remainder_steps(const Operands& in) { return 256 * count::first_output(in); }

template <OpCode Code, auto Infer = infer_arithmetic>
struct Binary {
  static constexpr Identity id{Code};
  static constexpr Arity arity{.inputs = 2};
  static constexpr Traits traits = Code == OpCode::floor_mod ? kOnePass.reading(remainder_steps) : kOnePass;

  Result<Shapes> infer(const Operands& in) const { return Infer(in); }
};

using Atan2 = Binary<OpCode::atan2>;  // of y and x
using Pow = Binary<OpCode::pow>;
using Prelu = Binary<OpCode::prelu>;  // the second input is the slope below zero
using SquaredDifference = Binary<OpCode::squared_difference>;

using BitwiseXor = Binary<OpCode::bitwise_xor, infer_selection>;
using FloorDiv = Binary<OpCode::floor_div, infer_selection>;
using FloorMod = Binary<OpCode::floor_mod, infer_selection>;
using LogicalAnd = Binary<OpCode::logical_and, infer_selection>;
using LogicalOr = Binary<OpCode::logical_or, infer_selection>;
using Maximum = Binary<OpCode::maximum, infer_selection>;
using Minimum = Binary<OpCode::minimum, infer_selection>;
using RightShift = Binary<OpCode::right_shift, infer_selection>;  // by at least 0, and less than the type's width

using StablehloAdd = Binary<OpCode::stablehlo_add, infer_without_broadcast>;
using StablehloAnd = Binary<OpCode::stablehlo_and, infer_without_broadcast>;
using StablehloMaximum = Binary<OpCode::stablehlo_maximum, infer_without_broadcast>;
using StablehloMinimum = Binary<OpCode::stablehlo_minimum, infer_without_broadcast>;
using StablehloMultiply = Binary<OpCode::stablehlo_multiply, infer_without_broadcast>;
using StablehloShiftLeft = Binary<OpCode::stablehlo_shift_left, infer_without_broadcast>;  // 0 if out of range

using Equal = Binary<OpCode::equal, infer_comparison>;
using NotEqual = Binary<OpCode::not_equal, infer_comparison>;
using Less = Binary<OpCode::less, infer_comparison>;
using LessEqual = Binary<OpCode::less_equal, infer_comparison>;
using Greater = Binary<OpCode::greater, infer_comparison>;
using GreaterEqual = Binary<OpCode::greater_equal, infer_comparison>;

struct AddN {
  static constexpr Identity id{OpCode::add_n};
  static constexpr Arity arity{.inputs = Arity::kVariadic};
  static constexpr Traits traits = sum_of(count::operands);

  Result<Shapes> infer(const Operands& in) const { return infer_without_broadcast(in); }
};

Definitions binary_definitions();

}  // namespace deputy::ops
