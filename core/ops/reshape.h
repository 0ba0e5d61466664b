// Operators that give the same elements another shape, and those that read a shape.
#pragma once

#include "deputy/ops/definition.h"

namespace deputy::ops {

// The new shape is the second input if that is a list of int32, and else the attribute. One dimension may be -1.
struct Reshape {
  static constexpr Identity id{OpCode::reshape, "ReshapeOptions"};
  static constexpr Arity arity{.inputs = 1, .optional_inputs = 1};
  static constexpr Traits traits = kView;

  std::vector<int64_t> new_shape;

  static constexpr auto fields = std::tuple{Field{"new_shape", &Reshape::new_shape}};

  Result<Shapes> infer(const Operands& in) const;
};

struct Squeeze {
  static constexpr Identity id{OpCode::squeeze, "SqueezeOptions"};
  static constexpr Arity arity{.inputs = 1};
  static constexpr Traits traits = kView;

  std::vector<int64_t> squeeze_dims;  // none means every dimension of 1

  static constexpr auto fields = std::tuple{Field{"squeeze_dims", &Squeeze::squeeze_dims}};

  Result<Shapes> infer(const Operands& in) const;
};

// Inputs: a tensor, and the axis of the output that is new.
struct ExpandDims {
  static constexpr Identity id{OpCode::expand_dims};
  static constexpr Arity arity{.inputs = 2};
  static constexpr Traits traits = kView;

  Result<Shapes> infer(const Operands& in) const;
};

// A copy: the runtime has expanded a sparse constant before any operator sees it.
struct Densify {
  static constexpr Identity id{OpCode::densify};
  static constexpr Arity arity{.inputs = 1};
  static constexpr Traits traits = kOnePass;

  Result<Shapes> infer(const Operands& in) const;
};

struct ShapeOf {
  static constexpr Identity id{OpCode::shape, "ShapeOptions"};
  static constexpr Arity arity{.inputs = 1};
  static constexpr Traits traits = kShapeOnly;

  ElementType out_type = ElementType::int32;  // restates the output tensor's, which is the one that counts

  static constexpr auto fields = std::tuple{Field{"out_type", &ShapeOf::out_type}};

  Result<Shapes> infer(const Operands& in) const;
};

struct Rank {
  static constexpr Identity id{OpCode::rank};
  static constexpr Arity arity{.inputs = 1};
  static constexpr Traits traits = kShapeOnly;

  Result<Shapes> infer(const Operands& in) const;
};

// The shape that an input lists.
Result<Shape> listed_shape(const Operands& in, int input);

// With a new dimension in front of `axis`.
Result<Shape> with_axis(const Shape& shape, int axis, int32_t size);

Definitions reshape_definitions();

}  // namespace deputy::ops
