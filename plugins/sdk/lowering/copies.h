// Strided copies, the one primitive that is needed to rearrange a tensor's elements.
#pragma once

#include "deputy/ops/layout.h"
#include "deputy/ops/slicing.h"
#include "deputy/ops/window.h"
#include "deputy/sdk/lowering/axes.h"

namespace deputy::sdk::lowering {

// Nested loops that copy one element in each iteration. Each pair has the source first and the destination second, and
// counts elements. A stride of the source may be zero or negative. With no axes, it copies one element.
struct StridedCopy {
  Axes axes;
  std::array<ptrdiff_t, 2> offsets{};
};

// These four fill a dense destination. `shape` is the source's.
StridedCopy dense_copy(int64_t elements);
StridedCopy slice_copy(const Shape& shape, const ops::Region& region);
StridedCopy transpose_copy(const Shape& shape, const ops::Permutation& order);
StridedCopy repeat_copy(const Shape& shape, const Shape& wanted);  // tiles it, which for an axis of 1 is a broadcast

// Returns a copy for each pair of an outer and an inner one, with the loops of the second inside those of the first.
// So the pieces of each axis can be worked out separately, and then be combined.
std::vector<StridedCopy> nested(const std::vector<StridedCopy>& outer, const std::vector<StridedCopy>& inner);

// One axis of the destination, whose elements the source has by phase: element `position * stride + phase - before` of
// the destination comes from [phase - first_phase, position]. What falls outside the destination is left out.
struct Interleaving {
  ops::Slide slide;  // gives `stride` and `before`, and as `input` the size of the destination's axis
  int first_phase = 0;
  int phases = 0;
  ptrdiff_t phase_stride = 0;     // in the source
  ptrdiff_t position_stride = 0;  // in the source
  ptrdiff_t destination_stride = 0;
};

// Returns the axis in at most three pieces, for nested(). Their loops follow the order of the destination.
std::vector<StridedCopy> interleave(const Interleaving& axis);

}  // namespace deputy::sdk::lowering
