#pragma once

#include <vector>

#include "deputy/base/math.h"
#include "deputy/graph/shape.h"
#include "deputy/ops/window.h"

namespace deputy::sdk::lowering {

// One axis of a transposed convolution. Output positions that are a stride apart form a phase, and each phase is a
// plain convolution of the input with every stride-th tap, in reverse. These are `count` phases that share one window.
struct Phases {
  // Where the stride does not divide the taps, the later phases have one tap fewer. Integers make that up with a weight
  // of zero. For floats those phases are a group of their own, since zero times a NaN or an infinity is not zero.
  static std::vector<Phases> groups(const ops::Slide& forward, bool is_float) {
    const int longer = forward.taps % forward.stride;
    if (!is_float || longer == 0) return {Phases(forward, 0, forward.stride)};
    return {Phases(forward, 0, longer), Phases(forward, longer, forward.stride - longer)};
  }

  Phases(const ops::Slide& forward_slide, int first_phase, int phases)
      : forward(forward_slide), first(first_phase), count(phases) {
    const int taps = first < forward.taps ? ceil_div(forward.taps - first, forward.stride) : 0;
    slide = {.input = forward.output,
             .taps = std::max(taps, 1),
             .output = ceil_div(forward.input + forward.before, forward.stride)};
    slide.before = taps > 0 ? taps - 1 : slide.output;  // a phase without taps meets only padding
  }

  int forward_tap(int phase, int tap) const { return (slide.taps - 1 - tap) * forward.stride + phase; }
  int skipped(int phase) const { return ceil_div(forward.before - phase, forward.stride); }  // as padding
  int first_output(int phase) const { return skipped(phase) * forward.stride + phase - forward.before; }
  int outputs(int phase) const { return ceil_div(forward.input - first_output(phase), forward.stride); }

  ops::Slide forward;
  int first;
  int count;
  ops::Slide slide;
};

// Where a filter [out channel, y, x, in channel] has the weight of the plain convolution whose columns are
// [phase y, phase x, out channel]; or -1 for a zero.
inline int64_t phased_weight(const Shape& filter, const Phases& y, const Phases& x, int column, int depth) {
  const int phase = column / filter[0];
  const int tap = depth / filter[3];
  const int tap_y = y.forward_tap(y.first + phase / x.count, tap / x.slide.taps);
  const int tap_x = x.forward_tap(x.first + phase % x.count, tap % x.slide.taps);
  if (tap_y >= filter[1] || tap_x >= filter[2]) return -1;
  return ((column % filter[0] * filter[1] + tap_y) * filter[2] + tap_x) * filter[3] + depth % filter[3];
}

}  // namespace deputy::sdk::lowering
