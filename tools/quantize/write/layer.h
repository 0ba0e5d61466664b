#pragma once

#include "deputy/quantize/write/rewrite.h"

namespace deputy::quantize {

// Gives `node`, a copy of a convolution or fully connected layer whose input and output are in place, integer weights
// and an integer bias.
Status quantize_layer(Rewrite& rewrite, int index, Node& node);

// The weights' rounding that the specs and any FAKE_QUANT call for.
WeightRounding rounding_for(const Rewrite& rewrite, int tensor, std::optional<int> axis);

// The least scale of weights with which `bias` fits its type, and leaves as much room for the products.
double least_weight_scale(double bias, double input_scale, ElementType bias_type);

}  // namespace deputy::quantize
