// Padding, whether a window does it or a node of its own.
#pragma once

#include <optional>

#include "deputy/ops/layout.h"
#include "deputy/ops/window.h"

namespace deputy::sdk::lowering {

// The number of input positions, padding included, that the windows along an axis cover.
inline int reach(const ops::Slide& slide) { return (slide.output - 1) * slide.stride + slide.span(); }
inline bool meets_padding(const ops::Slide& slide) { return slide.before > 0 || reach(slide) > slide.input; }
inline bool meets_padding(const ops::Window& window) { return meets_padding(window.y) || meets_padding(window.x); }

// Describes a value that is a smaller one with margins around it.
struct Padding {
  Shape inner;  // of the smaller value; it has no axes if the elements are also reordered
  ops::Margins margins{};
  std::optional<int32_t> fill = 0;  // the margins' element; none if an input of the node gives it
};

// A convolution pads with zeros by itself, so it can read the inner value in place of the padded one. This changes
// `window` to do that, and returns whether it could. The layer sees the padded value as `image`, with that zero point.
inline bool fold_padding(const Padding& padding, const Shape& image, int32_t zero_point, ops::Window& window) {
  const Shape& inner = padding.inner;
  const auto padded = [&](int axis) {
    return inner[axis] + padding.margins[axis].before + padding.margins[axis].after;
  };
  if (padding.fill != zero_point || inner.rank() != 4 || image != Shape{inner[0], padded(1), padded(2), inner[3]})
    return false;
  window.y.input = inner[1];
  window.y.before += padding.margins[1].before;
  window.x.input = inner[2];
  window.x.before += padding.margins[2].before;
  return true;
}

}  // namespace deputy::sdk::lowering
