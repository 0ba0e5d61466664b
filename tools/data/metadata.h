#pragma once

#include "deputy/data/pixel_range.h"

namespace deputy::data {

// What the model's TFLITE_METADATA says of an input. Fails if that is nothing, or cannot be trusted.
Result<PixelRange> range_from_metadata(const Slot& slot);

}  // namespace deputy::data
