#pragma once

#include <vector>

#include "deputy/data/image.h"

namespace deputy::data {

enum class Fit {
  stretch,  // the whole picture, whatever that does to its proportions
  crop,     // the largest part around its centre that has the target's proportions
};

// Bilinear, with the filter widened when shrinking, as Pillow's is. Returns values from 0 to 255, not rounded.
std::vector<float> resample(const Image& image, int width, int height, Fit fit);

}  // namespace deputy::data
