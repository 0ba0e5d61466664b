#include "deputy/gpu/lowering/copies.h"

namespace deputy::gpu {

Status copy(Lowering& to, Value* from, Value* into, Axes axes, std::array<ptrdiff_t, 2> offsets) {
  for (Axis& axis : axes) axis.strides = {axis.strides[0] * from->parts, axis.strides[1] * into->parts};
  DEPUTY_REQUIRE(from->parts > 0, "no kernel for elements of less than a byte");
  DEPUTY_REQUIRE(std::max(from->count, into->count) <= INT32_MAX, "an operand has too many words to count");
  axes.push_back({std::min(from->parts, into->parts), {1, 1}});
  axes = simplified(axes, 1);
  if (axes.back().strides[1] != 1) axes.push_back({1, {1, 1}});
  const Axis run = axes.back();
  axes.back().count = ceil_div(run.count, 4);

  CopyParameters p{.loop_count = static_cast<int>(axes.size()),
                   .count = iterations(axes),
                   .run = run.count,
                   .step = static_cast<int>(run.strides[0]),
                   .from = static_cast<int>(offsets[0] * from->parts),
                   .to = static_cast<int>(offsets[1] * into->parts)};
  DEPUTY_REQUIRE(axes.size() <= std::size(p.loops), "its walk has more than {} loops", std::size(p.loops));
  int from_bits = p.run | p.from;
  int to_bits = p.run | p.to;
  for (int i = 0; i < p.loop_count; ++i) {
    const auto& [count, strides] = axes[axes.size() - 1 - i];
    p.loops[i] = {divisor(count), static_cast<int>(strides[0]), static_cast<int>(strides[1])};
    from_bits |= i > 0 ? p.loops[i].from : 0;
    to_bits |= i > 0 ? p.loops[i].to : 0;
  }
  auto& spec_constants = to.add(Kernel::copy, p, p.count, into, from).variant.spec_constants;
  spec_constants[FIRST_IN_QUADS] = p.step == 1 && from_bits % 4 == 0;
  spec_constants[RESULT_IN_QUADS] = to_bits % 4 == 0;
  return {};
}

Result<Value*> collect(Lowering& to, Value* from, Axes axes, ptrdiff_t offset, Value* into) {
  ptrdiff_t elements = 1;
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    axis->strides[1] = elements;
    elements *= axis->count;
  }
  if (into == nullptr) into = to.temporary_like(*from, elements);
  DEPUTY_TRY(copy(to, from, into, std::move(axes), {offset, 0}));
  return into;
}

Result<Value*> transpose(Lowering& to, Value* from, const Shape& shape, const ops::Permutation& order, Value* into) {
  Axes axes;
  for (int axis = 0; axis < shape.rank(); ++axis)
    axes.push_back({shape[order[axis]], {dense_stride(shape, order[axis])}});
  return collect(to, from, axes, 0, into);
}

Result<Value*> slice(Lowering& to, Value* from, const Shape& shape, const ops::Region& region, Value* into) {
  Axes axes;
  ptrdiff_t offset = 0;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    axes.push_back({region[axis].count, {region[axis].step * dense_stride(shape, axis)}});
    offset += region[axis].begin * dense_stride(shape, axis);
  }
  return collect(to, from, axes, offset, into);
}

Result<Value*> repeat(Lowering& to, Value* from, const Shape& shape, const Shape& wanted, Value* into) {
  if (into == nullptr && shape.elements() == wanted.elements()) return from;
  const Shape given = shape.extended_to(wanted.rank());
  Axes axes;
  for (int axis = 0; axis < wanted.rank(); ++axis)
    axes.insert(axes.end(), {{wanted[axis] / given[axis], {0}}, {given[axis], {dense_stride(given, axis)}}});
  return collect(to, from, axes, 0, into);
}

Status fill(Lowering& to, Value* element, Value* into) {
  return collect(to, element, {{static_cast<int>(into->count / std::max(into->parts, 1)), {0}}}, 0, into).status();
}

Value* element_like(Lowering& to, const Value& model, int32_t stored) {
  Contents bytes(model.parts * size_of(model.type));
  std::copy_n(reinterpret_cast<const std::byte*>(&stored), std::min(bytes.size(), sizeof stored), bytes.begin());
  Value* element = to.constant(model.type, model.parts, [bytes] { return bytes; });
  element->parts = model.parts;
  return element;
}

}  // namespace deputy::gpu
