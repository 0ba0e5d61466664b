#include "deputy/ops/reduction.h"

#include <cmath>

namespace deputy::ops {
namespace {

using enum ElementType;

Shape reduced(const Shape& input, AxisSet axes, bool keep_dims) {
  Shape shape;
  for (int axis = 0; axis < input.rank(); ++axis) {
    if (!axes[axis] || keep_dims) shape.push_back(axes[axis] ? 1 : input[axis]);
  }
  return shape;
}

}  // namespace

template <OpCode Code>
Result<AxisSet> Reduction<Code>::axes(const Operands& in) const {
  const Integers listed = DEPUTY_TRY(in.integers(1));
  AxisSet set;
  if (in[0].shape.rank() == 0) return set;  // a scalar reduces to itself along any axis
  for (int i = 0; i < listed.size(); ++i) set[DEPUTY_TRY(resolve_axis(listed[i], in[0].shape.rank()))] = true;
  return set;
}

template <OpCode Code>
Result<Shapes> Reduction<Code>::infer(const Operands& in) const {
  constexpr bool picks = Code == OpCode::reduce_max || Code == OpCode::reduce_min;
  const bool plain = Code == OpCode::reduce_prod && in[0].quantization.empty() && in.output().quantization.empty();
  DEPUTY_TRY((picks || plain ? expect_same_type : expect_same_arithmetic)(in.output(), in[0], "output"));
  return Shapes{reduced(in[0].shape, DEPUTY_TRY(axes(in)), keep_dims)};
}

template struct Reduction<OpCode::mean>;
template struct Reduction<OpCode::sum>;
template struct Reduction<OpCode::reduce_all>;
template struct Reduction<OpCode::reduce_any>;
template struct Reduction<OpCode::reduce_max>;
template struct Reduction<OpCode::reduce_min>;
template struct Reduction<OpCode::reduce_prod>;

template <OpCode Code>
Result<int> ArgExtreme<Code>::resolved_axis(const Operands& in) const {
  return resolve_axis(DEPUTY_TRY(in.integer(1)), in[0].shape.rank());
}

template <OpCode Code>
Result<Shapes> ArgExtreme<Code>::infer(const Operands& in) const {
  DEPUTY_TRY(expect_type(in.output(), {int32, int64}, "output"));
  const int axis = DEPUTY_TRY(resolved_axis(in));
  const Shape shape = reduced(in[0].shape, AxisSet().set(axis), false);
  DEPUTY_REQUIRE(in[0].shape[axis] > 0 || shape.elements() == 0, "axis {} of shape {} is empty", axis, in[0].shape);
  return Shapes{shape};
}

template struct ArgExtreme<OpCode::arg_max>;
template struct ArgExtreme<OpCode::arg_min>;

Result<int> Cumsum::resolved_axis(const Operands& in) const {
  return resolve_axis(DEPUTY_TRY(in.integer(1)), in[0].shape.rank());
}

Result<Shapes> Cumsum::infer(const Operands& in) const {
  DEPUTY_TRY(expect_same_type(in.output(), in[0], "output"));
  DEPUTY_TRY(resolved_axis(in));
  return Shapes{in[0].shape};
}

Result<Shapes> infer_rows(const Operands& in) {
  DEPUTY_REQUIRE(in[0].shape.rank() > 0, "input is a scalar, but must have an axis");
  DEPUTY_TRY(expect_same_arithmetic(in.output(), in[0], "output"));
  return Shapes{in[0].shape};
}

Status expect_fixed_quantization(const Tensor& output, int steps_per_unit, int zero_point) {
  DEPUTY_TRY(expect_per_tensor_quantization(output, "output"));
  const float scale = output.quantization.scale();
  // Converters write the scale with a rounding error, and some older ones write 1/255 for 1/256.
  DEPUTY_REQUIRE(std::abs(scale * static_cast<float>(steps_per_unit) - 1) < 0.005f &&
                     output.quantization.zero_point() == zero_point,
                 "output has the scale {} and the zero point {}, but must have 1/{} and {}", scale,
                 output.quantization.zero_point(), steps_per_unit, zero_point);
  return {};
}

Result<Shapes> Softmax::infer(const Operands& in) const {
  DEPUTY_REQUIRE(std::isfinite(beta), "beta is {}, but must be finite", beta);
  if (!is_quantized(in[0])) return infer_rows(in);
  DEPUTY_REQUIRE(in[0].shape.rank() > 0, "input is a scalar, but must have an axis");
  DEPUTY_REQUIRE(beta >= 0, "beta is {}, but must not be negative for {} input", beta, in[0].type);
  DEPUTY_TRY(expect_per_tensor_quantization(in[0], "input"));
  const Tensor& output = in.output();
  if (output.type != int16) {
    DEPUTY_TRY(expect_same_type(output, in[0], "output"));
    DEPUTY_TRY(expect_fixed_quantization(output, 256, output.type == int8 ? -128 : 0));
  } else if (in[0].type == int16) {
    DEPUTY_TRY(expect_fixed_quantization(output, 32768, 0));
  } else {
    DEPUTY_TRY(expect_per_tensor_quantization(output, "output"));
  }
  return Shapes{in[0].shape};
}

Result<Shapes> LogSoftmax::infer(const Operands& in) const {
  if (is_quantized(in[0])) DEPUTY_TRY(expect_fixed_quantization(in.output(), 16, in[0].type == int8 ? 127 : 255));
  return infer_rows(in);
}

Definitions reduction_definitions() {
  return define_all<Mean, Sum, ReduceAll, ReduceAny, ReduceMax, ReduceMin, ReduceProd, ArgMax, ArgMin, Cumsum, Softmax,
                    LogSoftmax>();
}

}  // namespace deputy::ops
