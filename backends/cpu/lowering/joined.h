#pragma once

#include "deputy/cpu/lowering/layer.h"

namespace deputy::cpu {

// Segmentation heads spread one pooled pixel over the image, join it to other channels, and mix all by a pointwise
// convolution. That pixel needs multiplying only once, and nothing needs joining. Says whether the node is such a one.
bool lower_over_joined_parts(Lowering& to, const Layer& layer, const NodeView& node, ops::Bounds bounds);

}  // namespace deputy::cpu
