// What the rules for operators with constant weights share. The weights are input 1.
#pragma once

#include "deputy/cpu/lowering/lowering.h"
#include "deputy/cpu/steps/convolution.h"

namespace deputy::cpu {

// The types, weights and clamp of a layer; its geometry is left to the caller.
Result<Layer> layer_of(const Lowering& to, const NodeView& node, ops::Activation activation, int channels,
                       int image = 0, int bias = 2);

// Whether it is of the dynamic-range kind, which quantizes its input as it runs.
bool is_hybrid(const Layer& layer, const NodeView& node);

// The layer's input; for a dynamic-range layer, quantized in runs of `run_length`.
Result<Value*> input_for(Lowering& to, Layer& layer, const NodeView& node, int64_t run_length, bool asymmetric);

// The farthest that a byte can lie from its zero point.
int reach_of(Format format, int zero_point);

// Requires that no input takes a sum of bytes times the constant `weights`, with its constant `bias`, past 32 bits.
// The bytes lie within `reach` of their zero point. The weights are [channel, depth] or [depth, channel].
Status expect_narrow_sums(const NodeView& node, int weights, int bias, int channels, bool has_channels_last, int reach);

// Whether each element of a constant integer bias is below `limit` in magnitude. It is true if there is no bias.
Result<bool> is_bias_below(const NodeView& node, int bias, int64_t limit);

}  // namespace deputy::cpu
