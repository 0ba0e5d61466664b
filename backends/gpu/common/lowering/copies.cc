#include "deputy/gpu/lowering/copies.h"

namespace deputy::gpu {

Status add_copy(Lowering& to, Value* from, Value* into, StridedCopy copy) {
  auto& [axes, offsets] = copy;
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

Result<Value*> rearrange(Lowering& to, Value* from, const StridedCopy& copy) {
  int64_t elements = 1;
  for (const Axis& axis : copy.axes) elements *= axis.count;
  Value* into = to.temporary_like(*from, elements);
  DEPUTY_TRY(add_copy(to, from, into, copy));
  return into;
}

Result<Value*> repeat(Lowering& to, Value* from, const Shape& shape, const Shape& wanted) {
  return shape.elements() == wanted.elements() ? from : rearrange(to, from, repeat_copy(shape, wanted));
}

Status fill(Lowering& to, Value* into, int32_t stored) {
  Contents bytes(into->parts * size_of(into->type));
  std::copy_n(reinterpret_cast<const std::byte*>(&stored), std::min(bytes.size(), sizeof stored), bytes.begin());
  Value* element = to.constant(into->type, into->parts, [bytes] { return bytes; });
  element->parts = into->parts;
  return add_copy(to, element, into, {{{static_cast<int>(into->count / std::max(into->parts, 1)), {0, 1}}}});
}

}  // namespace deputy::gpu
