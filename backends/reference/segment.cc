#include "deputy/ops/segment.h"

#include "deputy/reference/kernel.h"
#include "deputy/reference/reducer.h"

namespace deputy::reference {
namespace {

using namespace ops;

template <class T>
T empty_segment(Reducer reducer) {
  if (reducer == Reducer::minimum) return std::numeric_limits<T>::max();
  if (reducer == Reducer::maximum) return std::numeric_limits<T>::lowest();
  return reducer == Reducer::product ? 1 : 0;
}

template <class T>
Status reduce_segments(Reducer reducer, const Call& call) {
  const Shape& shape = call.output().shape;
  const int64_t width = shape.elements(1, shape.rank());
  const std::span<const T> data = call.read<T>(0);
  const std::span<const int32_t> ids = call.read<int32_t>(1);
  const std::span<T> output = call.write<T>();
  Workspace workspace(call);
  const std::span<Running<T>> totals = workspace.take<Running<T>>(output.size());
  std::uninitialized_fill(totals.begin(), totals.end(), Running<T>(empty_segment<T>(reducer)));
  for (int64_t row = 0; row < std::ssize(ids); ++row) {
    DEPUTY_REQUIRE(ids[row] < shape[0], "id {} is out of range for {}", ids[row], count_of(shape[0], "segment"));
    if (ids[row] < 0) continue;
    for (int64_t i = 0; i < width; ++i) totals[ids[row] * width + i].add(reducer, data[row * width + i]);
  }
  std::ranges::transform(totals, output.begin(), &Running<T>::result);
  return {};
}

template <class Op, class T>
Variant<Op> segment_variant() {
  return {takes<T(T)>, [](const Op&, const Call& call) { return reduce_segments<T>(Op::reducer, call); },
          [](const Op&, const Operands& in) { return Workspace::size_of<Running<T>>(in.output().shape.elements()); }};
}

template <class Op>
Entry segment_entry() {
  return entry<Op>({segment_variant<Op, float>(), segment_variant<Op, int32_t>()});
}

}  // namespace

Entries segment_kernels() {
  return {segment_entry<SegmentSum>(), segment_entry<UnsortedSegmentMax>(), segment_entry<UnsortedSegmentMin>(),
          segment_entry<UnsortedSegmentProd>(), segment_entry<UnsortedSegmentSum>()};
}

}  // namespace deputy::reference
