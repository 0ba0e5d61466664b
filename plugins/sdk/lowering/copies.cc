#include "deputy/sdk/lowering/copies.h"

#include <algorithm>

#include "deputy/base/math.h"

namespace deputy::sdk::lowering {
namespace {

// Gives the destination's strides to axes that have only the source's.
StridedCopy with_dense_destination(Axes axes, ptrdiff_t offset = 0) {
  ptrdiff_t stride = 1;
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    axis->strides[1] = stride;
    stride *= axis->count;
  }
  return {std::move(axes), {offset, 0}};
}

}  // namespace

StridedCopy dense_copy(int64_t elements) { return {{{static_cast<int>(elements), {1, 1}}}}; }

StridedCopy slice_copy(const Shape& shape, const ops::Region& region) {
  Axes axes;
  ptrdiff_t offset = 0;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    axes.push_back({region[axis].count, {region[axis].step * dense_stride(shape, axis)}});
    offset += region[axis].begin * dense_stride(shape, axis);
  }
  return with_dense_destination(std::move(axes), offset);
}

StridedCopy transpose_copy(const Shape& shape, const ops::Permutation& order) {
  Axes axes;
  for (int axis = 0; axis < shape.rank(); ++axis)
    axes.push_back({shape[order[axis]], {dense_stride(shape, order[axis])}});
  return with_dense_destination(std::move(axes));
}

// Before each axis comes one along which the source stands still.
StridedCopy repeat_copy(const Shape& shape, const Shape& wanted) {
  const Shape given = shape.extended_to(wanted.rank());
  Axes axes;
  for (int axis = 0; axis < wanted.rank(); ++axis)
    axes.insert(axes.end(), {{wanted[axis] / given[axis], {0}}, {given[axis], {dense_stride(given, axis)}}});
  return with_dense_destination(std::move(axes));
}

std::vector<StridedCopy> nested(const std::vector<StridedCopy>& outer, const std::vector<StridedCopy>& inner) {
  std::vector<StridedCopy> copies;
  for (const StridedCopy& first : outer) {
    for (const StridedCopy& second : inner) {
      StridedCopy& both = copies.emplace_back(first);
      both.axes.insert(both.axes.end(), second.axes.begin(), second.axes.end());
      for (const int i : {0, 1}) both.offsets[i] += second.offsets[i];
    }
  }
  return copies;
}

// A phase's first position inside the destination changes at one phase, and its last at one other. Between those, the
// phases share a loop.
std::vector<StridedCopy> interleave(const Interleaving& axis) {
  const int64_t stride = axis.slide.stride, begin = axis.slide.before, end = begin + axis.slide.input;
  const int64_t lowest = axis.first_phase, limit = lowest + axis.phases;
  std::array cuts{lowest, std::clamp(begin % stride, lowest, limit), std::clamp(end % stride, lowest, limit), limit};
  std::ranges::sort(cuts);

  std::vector<StridedCopy> pieces;
  for (size_t i = 0; i + 1 < cuts.size(); ++i) {
    const int64_t phase = cuts[i], first = ceil_div(begin - phase, stride);
    const Axis phases{static_cast<int>(cuts[i + 1] - phase), {axis.phase_stride, axis.destination_stride}};
    const Axis positions{static_cast<int>(ceil_div(end - phase, stride) - first),
                         {axis.position_stride, stride * axis.destination_stride}};
    if (phases.count == 0 || positions.count == 0) continue;
    pieces.push_back({{positions, phases},
                      {(phase - lowest) * axis.phase_stride + first * axis.position_stride,
                       (first * stride + phase - begin) * axis.destination_stride}});
  }
  return pieces;
}

}  // namespace deputy::sdk::lowering
