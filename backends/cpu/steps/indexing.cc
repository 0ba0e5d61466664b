#include "deputy/cpu/steps/indexing.h"

#include <cstring>

#include "deputy/cpu/steps/copy.h"

namespace deputy::cpu {

Status Gather::check(const Spec& spec, ops::Integers indices) {
  for (int a = 0; a < spec.axes; ++a) {
    const int axis = spec.first_axis + a;
    const int64_t size = spec.table[axis];
    for (int64_t i = a; i < indices.size(); i += spec.axes) {
      const int64_t index = indices[static_cast<int>(i)];
      DEPUTY_REQUIRE(index >= 0 && index < size, "index {} is out of range for axis {} of shape {}", index, axis,
                     spec.table);
    }
  }
  return {};
}

// Nearly always all is well, which one pass without branches can tell.
Status Gather::prologue(const sdk::Run&) const {
  if (spec_.axes > 1 || spec_.has_wide_indices) return check(spec_, indices());
  const int32_t* const values = inputs[1]->as<int32_t>();
  const int32_t last = spec_.table[spec_.first_axis] - 1;
  const size_t count = inputs[1]->size / sizeof(int32_t);
  uint32_t signs = 0;
#pragma omp simd reduction(| : signs)
  for (size_t i = 0; i < count; ++i) signs |= values[i] | (static_cast<uint32_t>(last) - values[i]);
  return signs <= INT32_MAX ? Status() : check(spec_, indices());
}

ops::Integers Gather::indices() const {
  return {inputs[1]->data, static_cast<int>(inputs[1]->size / (spec_.has_wide_indices ? 8 : 4)),
          spec_.has_wide_indices};
}

Status Gather::prepare(const Setup&) {
  const Shape& table = spec_.table;
  has_prologue = !inputs[1]->is_constant;
  lines_ = static_cast<int>(table.elements(0, spec_.first_axis));
  lines_per_batch_ = static_cast<int>(table.elements(spec_.batch_axes, spec_.first_axis));
  slice_size_ = table.elements(spec_.first_axis + spec_.axes, table.rank()) * spec_.element_size;
  positions_ = static_cast<int>(output->size / slice_size_ / lines_);
  return {};
}

template <class Index>
void Gather::copy_slices(const Index* indices) const {
  const size_t line_size = inputs[0]->size / lines_;
  const int32_t* sizes = spec_.table.begin() + spec_.first_axis;
  with_known_size(slice_size_, [&](auto size) {
    const int axes = spec_.axes;
    std::byte* to = output->data;
    for (int line = 0; line < lines_; ++line) {
      const std::byte* from = inputs[0]->data + line * line_size;
      const Index* next = indices + ptrdiff_t{line / lines_per_batch_} * positions_ * axes;
      if (axes == 1) {
        for (int left = positions_; left > 0; --left, to += size) std::memcpy(to, from + *next++ * size, size);
        continue;
      }
      for (int left = positions_; left > 0; --left, to += size) {
        int64_t slice = *next++;
        for (int a = 1; a < axes; ++a) slice = slice * sizes[a] + *next++;
        std::memcpy(to, from + slice * size, size);
      }
    }
  });
}

void Gather::run(const Workspace&) const {
  spec_.has_wide_indices ? copy_slices(inputs[1]->as<int64_t>()) : copy_slices(inputs[1]->as<int32_t>());
}

Status Select::prepare(const Setup& setup) {
  tasks_ = setup.threads_for(0.3 * static_cast<double>(inputs[0]->size));
  return {};
}

void Select::run(const Workspace& workspace) const {
  const size_t size = output->size / inputs[0]->size;
  workspace.pool.parallel_for(tasks_, [&](int task, int) {
    const IndexRange part(static_cast<int64_t>(inputs[0]->size), tasks_, task);
    const auto choice = [&](const Value* value) {
      const bool varies = value->size == output->size;
      return MapOperand{value->data + (varies ? part.begin * size : 0), 0, varies};
    };
    workspace.kernels.select(inputs[0]->as<uint8_t>() + part.begin, choice(inputs[1]), choice(inputs[2]), size,
                             output->data + part.begin * size, part.size());
  });
}

}  // namespace deputy::cpu
