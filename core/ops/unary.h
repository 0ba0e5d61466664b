// Functions of one element. Unless noted, the output has the input's type and shape, and a quantization of its own.
#pragma once

#include "deputy/ops/definition.h"

namespace deputy::ops {

Result<Shapes> infer_unary(const Operands& in);
// Also for 8-bit integers without a scale.
Result<Shapes> infer_exact_unary(const Operands& in);
// From a complex number to a float of the same precision.
Result<Shapes> infer_complex_part(const Operands& in);

template <OpCode Code, auto Infer = infer_unary>
struct Unary {
  static constexpr Identity id{Code};
  static constexpr Arity arity{.inputs = 1};
  static constexpr Traits traits = kOnePass;

  Result<Shapes> infer(const Operands& in) const { return Infer(in); }
};

using Abs = Unary<OpCode::abs, infer_exact_unary>;
using Ceil = Unary<OpCode::ceil>;
using Cos = Unary<OpCode::cos>;
using Elu = Unary<OpCode::elu>;
using Exp = Unary<OpCode::exp>;
using Floor = Unary<OpCode::floor>;
using HardSwish = Unary<OpCode::hard_swish>;
using Log = Unary<OpCode::log>;
using LogicalNot = Unary<OpCode::logical_not>;
using Logistic = Unary<OpCode::logistic>;
using Neg = Unary<OpCode::neg, infer_exact_unary>;
using Relu = Unary<OpCode::relu>;
using Relu0To1 = Unary<OpCode::relu_0_to_1>;
using Relu6 = Unary<OpCode::relu6>;
using ReluN1To1 = Unary<OpCode::relu_n1_to_1>;
using Round = Unary<OpCode::round>;  // ties go to the even neighbour
using Rsqrt = Unary<OpCode::rsqrt>;
using Sign = Unary<OpCode::sign, infer_exact_unary>;  // -1, 0 or 1; 0 for NaN
using Sin = Unary<OpCode::sin>;
using Sqrt = Unary<OpCode::sqrt>;
using Square = Unary<OpCode::square>;
using Tanh = Unary<OpCode::tanh>;

using ComplexAbs = Unary<OpCode::complex_abs, infer_complex_part>;
using Imag = Unary<OpCode::imag, infer_complex_part>;
using Real = Unary<OpCode::real, infer_complex_part>;

struct Gelu {
  static constexpr Identity id{OpCode::gelu, "GeluOptions"};
  static constexpr Arity arity{.inputs = 1};
  static constexpr Traits traits = kOnePass;

  bool approximate = false;  // with tanh in place of erf

  static constexpr auto fields = std::tuple{Field{"approximate", &Gelu::approximate}};

  Result<Shapes> infer(const Operands& in) const { return infer_unary(in); }
};

struct LeakyRelu {
  static constexpr Identity id{OpCode::leaky_relu, "LeakyReluOptions"};
  static constexpr Arity arity{.inputs = 1};
  static constexpr Traits traits = kOnePass;

  float alpha = 0;

  static constexpr auto fields = std::tuple{Field{"alpha", &LeakyRelu::alpha}};

  Result<Shapes> infer(const Operands& in) const;
};

// How many of the boundaries are at or below the element, as int32.
struct Bucketize {
  static constexpr Identity id{OpCode::bucketize, "BucketizeOptions"};
  static constexpr Arity arity{.inputs = 1};
  static constexpr Traits traits = kOnePass;

  std::vector<float> boundaries;

  static constexpr auto fields = std::tuple{Field{"boundaries", &Bucketize::boundaries}};

  Result<Shapes> infer(const Operands& in) const;
};

Definitions unary_definitions();

}  // namespace deputy::ops
