#pragma once

#include "deputy/ops/window.h"

namespace deputy::sdk::lowering {

inline int reach(const ops::Slide& slide) { return (slide.output - 1) * slide.stride + slide.span(); }
inline bool meets_padding(const ops::Slide& slide) { return slide.before > 0 || reach(slide) > slide.input; }
inline bool meets_padding(const ops::Window& window) { return meets_padding(window.y) || meets_padding(window.x); }

}  // namespace deputy::sdk::lowering
