#include "deputy/sdk/lowering/phases.h"

#include "deputy/base/math.h"

namespace deputy::sdk::lowering {
namespace {

// Along one axis, `count` consecutive phases that share a window.
struct Phases {
  Phases(const ops::Slide& forward_slide, int first_phase, int phases)
      : forward(forward_slide), first(first_phase), count(phases) {
    const int taps = first < forward.taps ? ceil_div(forward.taps - first, forward.stride) : 0;
    slide = {.input = forward.output,
             .taps = std::max(taps, 1),
             .output = ceil_div(forward.input + forward.before, forward.stride)};
    slide.before = taps > 0 ? taps - 1 : slide.output;  // a phase without taps meets only padding
  }

  int forward_tap(int phase, int tap) const { return (slide.taps - 1 - tap) * forward.stride + first + phase; }

  ops::Slide forward;
  int first;
  int count;
  ops::Slide slide;
};

std::vector<Phases> groups_of_phases(const ops::Slide& forward, bool is_float) {
  const int longer = forward.taps % forward.stride;
  if (!is_float || longer == 0) return {Phases(forward, 0, forward.stride)};
  return {Phases(forward, 0, longer), Phases(forward, longer, forward.stride - longer)};
}

int64_t phased_weight(const Shape& filter, const Phases& y, const Phases& x, int column, int depth) {
  const int phase = column / filter[0];
  const int tap = depth / filter[3];
  const int tap_y = y.forward_tap(phase / x.count, tap / x.slide.taps);
  const int tap_x = x.forward_tap(phase % x.count, tap % x.slide.taps);
  if (tap_y >= filter[1] || tap_x >= filter[2]) return -1;
  return ((column % filter[0] * filter[1] + tap_y) * filter[2] + tap_x) * filter[3] + depth % filter[3];
}

Result<PhaseConvolution> convolution_for(const Phases& y, const Phases& x, const Shape& filter, const Shape& out) {
  const Shape phased =
      DEPUTY_TRY(Shape::checked(std::array{out[0], y.slide.output, x.slide.output, y.count, x.count, out[3]}));
  std::vector<StridedCopy> copies{{{{out[0], {dense_stride(phased, 0), dense_stride(out, 0)}}}}};
  for (const int axis : {1, 2}) {
    const Phases& along = axis == 1 ? y : x;
    copies = nested(copies, interleave({along.forward, along.first, along.count, dense_stride(phased, axis + 2),
                                        dense_stride(phased, axis), dense_stride(out, axis)}));
  }
  return PhaseConvolution{{y.slide, x.slide},
                          {phased[0], phased[1], phased[2], static_cast<int>(phased.elements(3, 6))},
                          std::bind_front(phased_weight, filter, y, x),
                          nested(copies, {dense_copy(out[3])})};
}

}  // namespace

Result<std::vector<PhaseConvolution>> split_into_phases(const ops::Window& forward, const Shape& filter,
                                                        const Shape& output, bool is_float) {
  std::vector<PhaseConvolution> convolutions;
  for (const Phases& y : groups_of_phases(forward.y, is_float)) {
    for (const Phases& x : groups_of_phases(forward.x, is_float))
      convolutions.push_back(DEPUTY_TRY(convolution_for(y, x, filter, output)));
  }
  return convolutions;
}

}  // namespace deputy::sdk::lowering
