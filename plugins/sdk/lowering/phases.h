// Lowers a transposed convolution to plain convolutions and strided copies.
//
// Along an axis, the output positions that are a stride apart form a phase. Each phase is a plain convolution of the
// input with every stride-th tap, in reverse. Phases with the same number of taps are computed together, as channels.
#pragma once

#include <functional>

#include "deputy/sdk/lowering/copies.h"

namespace deputy::sdk::lowering {

struct PhaseConvolution {
  ops::Window window;  // over the node's image
  Shape shape;         // of the result: [image, y, x, column], where a column is [phase y, phase x, out channel]

  // Returns the index in the node's filter of the weight for a column and a depth, or -1 for a weight of zero. A depth
  // is [tap y, tap x, in channel].
  std::function<int64_t(int column, int depth)> weight_index;

  std::vector<StridedCopy> copies;  // from the result to the node's output
};

// `forward` is the window of the convolution that the node transposes, and `filter` is [out channel, y, x, in channel].
//
// Where a stride does not divide the taps, the later phases have one tap fewer. Integers make that up with a weight of
// zero. With `is_float` those phases get a convolution of their own, since zero times NaN or infinity is not zero.
Result<std::vector<PhaseConvolution>> split_into_phases(const ops::Window& forward, const Shape& filter,
                                                        const Shape& output, bool is_float);

}  // namespace deputy::sdk::lowering
