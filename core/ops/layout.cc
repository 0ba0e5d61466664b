#include "deputy/ops/layout.h"

#include "deputy/ops/reshape.h"

namespace deputy::ops {
namespace {

// Scales on floats, and on only one of two tensors, are leftovers of conversion and mean nothing.
bool quantization_differs(const Tensor& a, const Tensor& b) {
  if (!is_quantized(a) || a.quantization.empty() || b.quantization.empty()) return false;
  return a.quantization.scales != b.quantization.scales || a.quantization.zero_points != b.quantization.zero_points;
}

Status expect_like_output(const Operands& in, int input) {
  DEPUTY_REQUIRE(in[input].type == in.output().type, "input {} is {}, but the output is {}", input, in[input].type,
                 in.output().type);
  DEPUTY_REQUIRE(!quantization_differs(in[input], in.output()), "input {} is quantized unlike the output", input);
  return {};
}

}  // namespace

bool Concatenation::rescales(const Operands& in, int input) {
  return in[input].type == ElementType::uint8 && in.output().type == ElementType::uint8 &&
         quantization_differs(in[input], in.output());
}

Result<Shapes> Concatenation::infer(const Operands& in) const {
  DEPUTY_REQUIRE(activation == Activation::none, "fused activation {} is not NONE", static_cast<int>(activation));
  const int along = DEPUTY_TRY(resolved_axis(in));
  std::vector<int64_t> dims(in[0].shape.begin(), in[0].shape.end());
  dims[along] = 0;
  for (int i = 0; i < in.size(); ++i) {
    if (rescales(in, i)) {
      DEPUTY_TRY(expect_same_arithmetic(in.output(), in[i], "output"));
    } else {
      DEPUTY_TRY(expect_like_output(in, i));
    }
    Shape aligned = in[i].shape;
    if (aligned.rank() > along) aligned[along] = in[0].shape[along];
    DEPUTY_REQUIRE(aligned == in[0].shape, "shapes {} and {} cannot be joined along axis {}", in[0].shape, in[i].shape,
                   along);
    dims[along] += in[i].shape[along];
  }
  return Shapes{DEPUTY_TRY(Shape::checked(dims))};
}

Result<Shapes> Pack::infer(const Operands& in) const {
  DEPUTY_REQUIRE(values_count == in.size(), "has {}, but values_count is {}", count_of(in.size(), "input"),
                 values_count);
  for (int i = 0; i < in.size(); ++i) {
    DEPUTY_TRY(expect_like_output(in, i));
    DEPUTY_REQUIRE(in[i].shape == in[0].shape, "input {} has shape {}, input 0 has {}", i, in[i].shape, in[0].shape);
  }
  const int along = DEPUTY_TRY(resolved_axis(in));
  return Shapes{DEPUTY_TRY(with_axis(in[0].shape, along, values_count))};
}

Result<Margins> read_margins(const Operands& in, int input, int axes) {
  const Shape& shape = in[input].shape;
  DEPUTY_REQUIRE(shape == Shape({axes, 2}), "paddings have shape {}, but must have [{}, 2]", shape, axes);
  using enum ElementType;
  DEPUTY_TRY(expect_type(in[input], {int32, int64, int8, int16}, "the tensor of paddings"));
  const Bytes bytes = DEPUTY_TRY(in.bytes(input));
  Margins result{};
  for (int i = 0; i < 2 * axes; ++i) {
    int64_t value = 0;
    visit_type<int8_t, int16_t, int32_t, int64_t>(
        in[input].type, [&]<class T>(T) { value = int64_t{reinterpret_cast<const T*>(bytes.data())[i]}; });
    DEPUTY_REQUIRE(value >= 0 && value <= Shape::kMaxElements, "axis {} has the padding {}", i / 2, value);
    (i % 2 == 0 ? result[i / 2].before : result[i / 2].after) = static_cast<int>(value);
  }
  return result;
}

Result<Shape> with_margins(const Shape& shape, const Margins& margins) {
  std::vector<int64_t> dims(shape.begin(), shape.end());
  for (size_t axis = 0; axis < dims.size(); ++axis) dims[axis] += int64_t{margins[axis].before} + margins[axis].after;
  return Shape::checked(dims);
}

Status expect_paddable_output(const Operands& in) {
  DEPUTY_TRY(expect_same_type(in.output(), in[0], "output"));
  if (!is_quantized(in.output()) || in.output().quantization.empty()) return {};
  return expect_per_tensor_quantization(in.output(), "output");
}

Status expect_fill_value(const Operands& in, int input) {
  DEPUTY_TRY(expect_like_output(in, input));
  const Shape& shape = in[input].shape;
  DEPUTY_REQUIRE(shape.elements() == 1, "the value has shape {}, but must have one element", shape);
  return {};
}

template <OpCode Code>
Result<Margins> ConstantPad<Code>::margins(const Operands& in) const {
  return read_margins(in, 1, in[0].shape.rank());
}

template <OpCode Code>
Result<Shapes> ConstantPad<Code>::infer(const Operands& in) const {
  DEPUTY_TRY(expect_paddable_output(in));
  if (in.has(2)) DEPUTY_TRY(expect_fill_value(in, 2));
  const Margins added = DEPUTY_TRY(margins(in));
  return Shapes{DEPUTY_TRY(with_margins(in[0].shape, added))};
}

template struct ConstantPad<OpCode::pad>;
template struct ConstantPad<OpCode::padv2>;

Result<Permutation> Transpose::permutation(const Operands& in) const {
  const int rank = in[0].shape.rank();
  DEPUTY_REQUIRE(in[1].shape == Shape{rank}, "permutation has shape {}, but the input has rank {}", in[1].shape, rank);
  const Integers values = DEPUTY_TRY(in.integers(1));
  Permutation order{};
  AxisSet seen;
  for (int axis = 0; axis < rank; ++axis) {
    order[axis] = DEPUTY_TRY(resolve_axis(values[axis], rank));
    DEPUTY_REQUIRE(!seen[order[axis]], "permutation names axis {} twice", order[axis]);
    seen[order[axis]] = true;
  }
  return order;
}

Result<Shapes> Transpose::infer(const Operands& in) const {
  DEPUTY_TRY(expect_same_type(in.output(), in[0], "output"));
  const Permutation order = DEPUTY_TRY(permutation(in));
  Shape shape;
  for (int axis = 0; axis < in[0].shape.rank(); ++axis) shape.push_back(in[0].shape[order[axis]]);
  return Shapes{shape};
}

Result<AxisSet> ReverseV2::axes(const Operands& in) const {
  DEPUTY_TRY(expect_rank(in[1], 1, "the list of axes"));
  const Integers values = DEPUTY_TRY(in.integers(1));
  AxisSet listed;
  for (int i = 0; i < values.size(); ++i) {
    const int axis = DEPUTY_TRY(resolve_axis(values[i], in[0].shape.rank()));
    DEPUTY_REQUIRE(!listed[axis], "axis {} is named twice", axis);
    listed[axis] = true;
  }
  return listed;
}

Result<Shapes> ReverseV2::infer(const Operands& in) const {
  DEPUTY_TRY(expect_same_type(in.output(), in[0], "output"));
  if (in.has_value(1)) DEPUTY_TRY(axes(in));
  return Shapes{in[0].shape};
}

Result<Shapes> ReverseSequence::infer(const Operands& in) const {
  DEPUTY_TRY(expect_same_type(in.output(), in[0], "output"));
  DEPUTY_TRY(expect_type(in[1], {ElementType::int32, ElementType::int64}, "the list of lengths"));
  const Shape& shape = in[0].shape;
  DEPUTY_REQUIRE(
      seq_dim != batch_dim && std::min(seq_dim, batch_dim) >= 0 && std::max(seq_dim, batch_dim) < shape.rank(),
      "seq_dim {} and batch_dim {} are not two axes of shape {}", seq_dim, batch_dim, shape);
  DEPUTY_REQUIRE(in[1].shape == Shape{shape[batch_dim]}, "lengths have shape {}, but must have [{}]", in[1].shape,
                 shape[batch_dim]);
  return Shapes{shape};
}

Definitions layout_definitions() {
  return define_all<Concatenation, Pack, Pad, PadV2, Transpose, ReverseV2, ReverseSequence>();
}

}  // namespace deputy::ops
