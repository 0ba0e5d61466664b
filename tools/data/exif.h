#pragma once

#include "deputy/platform/memory.h"

namespace deputy::data {

// How to find an upright picture's pixel among the stored ones: swap x and y, then count from the far edges.
struct Orientation {
  bool transpose = false;
  bool flip_x = false;
  bool flip_y = false;
};

// What a JPEG's EXIF data says. Where that is absent or damaged, the picture is upright as stored.
Orientation jpeg_orientation(Bytes file);

}  // namespace deputy::data
