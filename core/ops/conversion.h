// Changes of element type. The types are those of the tensors.
#pragma once

#include "deputy/ops/definition.h"

namespace deputy::ops {

// Converts stored values, whatever their quantization.
struct Cast {
  static constexpr Identity id{OpCode::cast};
  static constexpr Arity arity{.inputs = 1};
  static constexpr Traits traits = kOnePass;

  Result<Shapes> infer(const Operands& in) const;
};

// The same bytes as another type. A narrower type gains a last axis, and a wider one uses it up.
struct Bitcast {
  static constexpr Identity id{OpCode::bitcast};
  static constexpr Arity arity{.inputs = 1};
  static constexpr Traits traits = kOnePass;

  Result<Shapes> infer(const Operands& in) const;
};

// From float, to one scale or one for each channel or block; or from one integer scale to another.
struct Quantize {
  static constexpr Identity id{OpCode::quantize};
  static constexpr Arity arity{.inputs = 1};
  static constexpr Traits traits = kOnePass;

  Result<Shapes> infer(const Operands& in) const;
};

// To float32, from quantized integers or from a shorter float.
struct Dequantize {
  static constexpr Identity id{OpCode::dequantize};
  static constexpr Arity arity{.inputs = 1};
  static constexpr Traits traits = kOnePass;

  Result<Shapes> infer(const Operands& in) const;
};

// Rounds floats to the nearest of 2^num_bits levels from min to max, which are first moved so that 0 is a level.
struct FakeQuant {
  static constexpr Identity id{OpCode::fake_quant, "FakeQuantOptions"};
  static constexpr Arity arity{.inputs = 1};
  static constexpr Traits traits = kOnePass;

  float min = 0;
  float max = 0;
  int num_bits = 0;
  bool narrow_range = false;  // one level fewer

  static constexpr auto fields =
      std::tuple{Field{"min", &FakeQuant::min}, Field{"max", &FakeQuant::max}, Field{"num_bits", &FakeQuant::num_bits},
                 Field{"narrow_range", &FakeQuant::narrow_range}};

  Result<Shapes> infer(const Operands& in) const;
};

// Inputs: what DEQUANTIZE takes, and the floats that it should stand for. The output is the first less the second.
struct NumericVerify {
  static constexpr Identity id{OpCode::custom, {}, "NumericVerify"};
  static constexpr Arity arity{.inputs = 2};
  static constexpr Traits traits = kOnePass;

  float tolerance = 0;  // in steps of the first input's scale
  bool log_if_failed = false;

  // Whether a difference past the tolerance fails the run.
  bool is_strict() const { return log_if_failed && tolerance >= 0.1f; }

  static Result<NumericVerify> parse(Bytes options);
  std::vector<uint8_t> serialize() const;
  Result<Shapes> infer(const Operands& in) const;
};

Definitions conversion_definitions();

}  // namespace deputy::ops
