#include "deputy/cpu/dynamic.h"

#include <cstring>

#include "deputy/cpu/lowering/lowering.h"
#include "deputy/cpu/steps/copy.h"
#include "deputy/ops/reshape.h"

namespace deputy::cpu {
namespace {

// Returns the end of what it has written. The axes have the source's strides, in bytes.
std::byte* collect_runs(const std::byte* from, std::span<const Axis> axes, auto run_size, std::byte* to) {
  const Axis axis = axes.front();
  for (ptrdiff_t i = 0; i < axis.count; ++i) {
    if (axes.size() > 1) {
      to = collect_runs(from + i * axis.strides[0], axes.subspan(1), run_size, to);
    } else {
      std::memcpy(to, from + i * axis.strides[0], run_size);
      to += run_size;
    }
  }
  return to;
}

template <class Op>
Status copy_region(const Op& op, const sdk::Call& call) {
  const std::span<std::byte> out = call.write<std::byte>();
  if (out.empty()) return {};
  const ops::Region region = DEPUTY_TRY(op.region(call));
  const Tensor& input = call[0];
  const std::byte* from = call.read<std::byte>(0).data();

  // The last axes join the run for as long as it stays contiguous. The others fill the list from its end.
  std::array<Axis, Shape::kMaxRank> axes;
  size_t loops = 0;
  ptrdiff_t stride = bit_width(input.type) / 8, run_size = stride;
  for (int axis = input.shape.rank() - 1; axis >= 0; stride *= input.shape[axis--]) {
    const auto [begin, step, count] = region[axis];
    from += begin * stride;
    if (loops == 0 && step * stride == run_size) {
      run_size *= count;
    } else if (count > 1) {
      axes[axes.size() - ++loops] = {count, {step * stride}};
    }
  }
  if (loops == 0) axes[axes.size() - ++loops] = {1, {}};
  with_known_size(run_size, [&](auto size) { collect_runs(from, std::span(axes).last(loops), size, out.data()); });
  return {};
}

Status copy_parts(const ops::Concatenation& op, const sdk::Call& call) {
  const std::span<std::byte> out = call.write<std::byte>();
  if (out.empty()) return {};
  const auto rows = static_cast<size_t>(call.output().shape.elements(0, DEPUTY_TRY(op.resolved_axis(call))));
  const size_t pitch = out.size() / rows;
  std::byte* to = out.data();
  for (int i = 0; i < call.size(); ++i) {
    const Bytes part = call.read<std::byte>(i);
    if (part.empty()) continue;
    with_known_size(part.size() / rows, [&](auto size) {
      for (size_t row = 0; row < rows; ++row) std::memcpy(to + row * pitch, part.data() + row * size, size);
      to += size;
    });
  }
  return {};
}

Status copy_whole(const ops::Reshape&, const sdk::Call& call) {
  std::ranges::copy(call.read<std::byte>(0), call.write<std::byte>().begin());
  return {};
}

template <class Op>
Result<sdk::Kernel> kernel_that_calls(Status (*copy)(const Op&, const sdk::Call&), const NodeView& node) {
  DEPUTY_TRY(element_size(node.output()));
  return sdk::Kernel{std::bind_front(copy, DEPUTY_TRY(node.as<Op>()))};
}

}  // namespace

Result<sdk::Kernel> lower_dynamic(const NodeView& node) {
  for (int i = 0; i < node.size(); ++i) {
    DEPUTY_REQUIRE(!node.has(i) || !node[i].quantization.blocks, "no kernel for blocks of scales");
    DEPUTY_REQUIRE(!node.is<ops::Concatenation>() || !ops::Concatenation::rescales(node, i),
                   "it rescales, and its shapes are known only at run time");
  }
  if (node.is<ops::Slice>()) return kernel_that_calls(copy_region<ops::Slice>, node);
  if (node.is<ops::StridedSlice>()) return kernel_that_calls(copy_region<ops::StridedSlice>, node);
  if (node.is<ops::Concatenation>()) return kernel_that_calls(copy_parts, node);
  if (node.is<ops::Reshape>()) return kernel_that_calls(copy_whole, node);
  return Error("its shapes are known only at run time");
}

}  // namespace deputy::cpu
