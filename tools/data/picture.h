#pragma once

#include "deputy/data/pixel_range.h"

namespace deputy::data {

// Both fail if the input takes no picture. The shape comes from the picture's header.
Result<int> picture_channels(const Slot& slot);
Result<Shape> picture_shape(const Slot& slot, Bytes file);

// The axis along which an array of pixels has its colours: the last, unless a picture would go in with them first.
int channel_axis(const Slot& slot);

// Decodes a picture, and sizes and scales it for an input of shape [1, H, W, C], [1, C, H, W] or [1, H, W], with or
// without the leading 1.
Result<Input> read_picture(const Slot& slot, Bytes file, Fit fit, const PixelRange& range);

}  // namespace deputy::data
