// Decodes JPEG, PNG and BMP files.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "deputy/platform/memory.h"

namespace deputy::data {

// Rows from the top, channels interleaved.
struct Image {
  int width = 0;
  int height = 0;
  int channels = 0;
  std::vector<uint8_t> pixels;
};

// "JPEG", "PNG" or "BMP" by the first bytes, or empty.
std::string_view image_format(Bytes file);

// The width and height that decode_image() would give, from the header alone. The result has no pixels.
Result<Image> measure_image(Bytes file);

// Returns the picture upright, as grey (1 channel), RGB (3) or RGBA (4). Without a channel for alpha, transparent
// pixels become white.
Result<Image> decode_image(Bytes file, int channels);

}  // namespace deputy::data
