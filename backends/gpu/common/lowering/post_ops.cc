#include "deputy/gpu/lowering/post_ops.h"

#include "deputy/gpu/lowering/copies.h"

namespace deputy::gpu {
namespace {

// From the inside out, the axes must be: kept, repeated, kept, repeated. Any of those may be missing.
std::optional<Broadcast> broadcast_of(const Shape& given, const Shape& wanted) {
  const Shape shape = given.extended_to(wanted.rank());
  std::array<int64_t, 4> sizes{1, 1, 1, 1};
  size_t phase = 0;
  for (int axis = wanted.rank() - 1; axis >= 0; --axis) {
    if (wanted[axis] == 1) continue;
    if ((shape[axis] == 1) != (phase % 2 == 1)) ++phase;
    if (phase == sizes.size()) return std::nullopt;
    sizes[phase] *= wanted[axis];
  }
  return Broadcast{sizes[0] * sizes[1], sizes[2], sizes[0]};
}

}  // namespace

PostOp op_through_reals(int function, Encoding x, Encoding y, Encoding result, ops::Bounds bounds) {
  return {function,
          (is_float(x) ? 0 : kFromSteps) | (is_float(result) ? 0 : kToSteps),
          {.x = {{}, x.zero_point, x.scale},
           .y = {{}, y.zero_point, y.scale},
           .range = range_of(result, bounds),
           .inverse_scale = 1 / result.scale}};
}

PostOp op_on_integers(int function, Range range) { return {function, kInteger, {.range = range}}; }

PostOp op_in_fixed_point(int function, Encoding x, Encoding y, Encoding result, ops::Bounds bounds) {
  Stage stage{.x = {{}, x.zero_point}, .y = {{}, y.zero_point}, .range = range_of(result, bounds)};
  if (function == kAdd || function == kSub) {
    const double common = 2 * std::max(x.scale, y.scale);
    stage.spare_bits = is_byte(x) ? 20 : 15;
    stage.x.factor = factor(x.scale / common);
    stage.y.factor = factor(y.scale / common);
    stage.factor = factor(common / (1 << stage.spare_bits) / result.scale);
  } else {
    stage.factor = factor(x.scale * (function == kMul ? y.scale : 1) / result.scale);
  }
  return {function, kFixedPoint, stage};
}

void add_map(Lowering& to, Value* input, const PostOp& post_op, Value* result) {
  Step& step =
      to.add(Kernel::map, MapParameters{static_cast<int>(input->count)}, ceil_div(input->count, 4), result, input);
  step.variant.spec_constants[FIRST_IN_QUADS] = step.variant.spec_constants[RESULT_IN_QUADS] = input->count % 4 == 0;
  step.chain = {post_op};
}

Status add_map(Lowering& to, Shaped x, Shaped y, PostOp post_op, Value* result, const Shape& shape) {
  if (y.shape.elements() > x.shape.elements()) {
    std::swap(x, y);
    post_op.is_swapped = !post_op.is_swapped;
  }
  Value* input = DEPUTY_TRY(repeat(to, x.value, x.shape, shape));
  const std::optional<Broadcast> broadcast = broadcast_of(y.shape, shape);
  post_op.operand = broadcast ? y.value : DEPUTY_TRY(repeat(to, y.value, y.shape, shape));
  post_op.broadcast = broadcast ? *broadcast : *broadcast_of(shape, shape);
  add_map(to, input, post_op, result);
  return {};
}

}  // namespace deputy::gpu
