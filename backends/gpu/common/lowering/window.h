#pragma once

#include "deputy/gpu/step.h"
#include "deputy/ops/window.h"

namespace deputy::gpu {

inline Slide slide_of(const ops::Slide& slide) {
  return {divisor(slide.output), divisor(slide.taps), slide.input, slide.stride, slide.dilation, slide.before};
}

inline Window window_of(const ops::Window& window) { return {slide_of(window.y), slide_of(window.x)}; }

inline int64_t taps_of(const ops::Window& window) { return int64_t{window.y.taps} * window.x.taps; }

}  // namespace deputy::gpu
