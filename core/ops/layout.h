// Operators that join, pad or reorder stored values. Their resolving methods allocate nothing.
#pragma once

#include <array>

#include "deputy/ops/activation.h"
#include "deputy/ops/definition.h"
#include "deputy/ops/reduction.h"

namespace deputy::ops {

// uint8 inputs are rescaled to the output's quantization. Those of any other type must have it already.
struct Concatenation {
  static constexpr Identity id{OpCode::concatenation, "ConcatenationOptions"};
  static constexpr Arity arity{.inputs = Arity::kVariadic};
  static constexpr Traits traits = kOnePass;

  int axis = 0;
  Activation activation = Activation::none;  // no other is valid

  static constexpr auto fields = std::tuple{
      Field{"axis", &Concatenation::axis},
      Field{"fused_activation_function", &Concatenation::activation},
  };

  static bool rescales(const Operands& in, int input);
  Result<int> resolved_axis(const Operands& in) const { return resolve_axis(axis, in[0].shape.rank()); }
  Result<Shapes> infer(const Operands& in) const;
};

// Stacks its inputs along a new axis.
struct Pack {
  static constexpr Identity id{OpCode::pack, "PackOptions"};
  static constexpr Arity arity{.inputs = Arity::kVariadic};
  static constexpr Traits traits = kOnePass;

  int values_count = 0;
  int axis = 0;

  static constexpr auto fields = std::tuple{Field{"values_count", &Pack::values_count}, Field{"axis", &Pack::axis}};

  Result<int> resolved_axis(const Operands& in) const { return resolve_axis(axis, in[0].shape.rank() + 1); }
  Result<Shapes> infer(const Operands& in) const;
};

struct Margin {
  int before = 0;
  int after = 0;
};
using Margins = std::array<Margin, Shape::kMaxRank>;  // for each axis

// From an input of shape [axes, 2].
Result<Margins> read_margins(const Operands& in, int input, int axes);
Result<Shape> with_margins(const Shape& shape, const Margins& margins);

// The output has the type of input 0, and a quantization from which a kernel can take the zero point.
Status expect_paddable_output(const Operands& in);

// Checks an input that holds the one value with which to fill the output.
Status expect_fill_value(const Operands& in, int input);

// Inputs: a tensor, its margins [axis, 2], and the value to fill them with. Without one, that is the output's zero
// point or 0.
template <OpCode Code>
struct ConstantPad {
  static constexpr Identity id{Code};
  static constexpr Arity arity{.inputs = 2, .optional_inputs = 1};
  static constexpr Traits traits = kOnePass;

  Result<Margins> margins(const Operands& in) const;
  Result<Shapes> infer(const Operands& in) const;
};

using Pad = ConstantPad<OpCode::pad>;
using PadV2 = ConstantPad<OpCode::padv2>;

using Permutation = std::array<int, Shape::kMaxRank>;  // for each axis of the output, that of the input

// Inputs: a tensor and a permutation.
struct Transpose {
  static constexpr Identity id{OpCode::transpose};
  static constexpr Arity arity{.inputs = 2};
  static constexpr Traits traits = kOnePass;

  Result<Permutation> permutation(const Operands& in) const;
  Result<Shapes> infer(const Operands& in) const;
};

// Inputs: a tensor, and the axes to reverse.
struct ReverseV2 {
  static constexpr Identity id{OpCode::reverse_v2};
  static constexpr Arity arity{.inputs = 2};
  static constexpr Traits traits = kOnePass;

  Result<AxisSet> axes(const Operands& in) const;
  Result<Shapes> infer(const Operands& in) const;
};

// Inputs: a tensor, and for each position along `batch_dim` how many of the first elements along `seq_dim` to reverse.
struct ReverseSequence {
  static constexpr Identity id{OpCode::reverse_sequence, "ReverseSequenceOptions"};
  static constexpr Arity arity{.inputs = 2};
  static constexpr Traits traits = kOnePass;

  int seq_dim = 0;
  int batch_dim = 0;

  static constexpr auto fields =
      std::tuple{Field{"seq_dim", &ReverseSequence::seq_dim}, Field{"batch_dim", &ReverseSequence::batch_dim}};

  Result<Shapes> infer(const Operands& in) const;
};

Definitions layout_definitions();

}  // namespace deputy::ops
