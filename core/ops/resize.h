// Resampling of images in [batch, height, width, channel] order.
#pragma once

#include "deputy/ops/definition.h"

namespace deputy::ops {

// Inputs: an image, and the new height and width. Quantized values are resampled as they are stored.
template <OpCode Code>
struct Resize {
  static constexpr Identity id{
      Code, Code == OpCode::resize_bilinear ? "ResizeBilinearOptions" : "ResizeNearestNeighborOptions"};
  static constexpr Arity arity{.inputs = 2};
  static constexpr Traits traits = Code == OpCode::resize_bilinear ? sum_of(count::pixels) : kOnePass;

  bool align_corners = false;       // the centres of the corner pixels coincide
  bool half_pixel_centers = false;  // the outer edges coincide

  static constexpr auto fields = std::tuple{
      Field{"align_corners", &Resize::align_corners},
      Field{"half_pixel_centers", &Resize::half_pixel_centers},
  };

  Result<Shapes> infer(const Operands& in) const;
};

using ResizeBilinear = Resize<OpCode::resize_bilinear>;
using ResizeNearestNeighbor = Resize<OpCode::resize_nearest_neighbor>;

Definitions resize_definitions();

}  // namespace deputy::ops
