// What the search for outliers in kernels/winograd.h needs to know of a layer's float filters.
#pragma once

#include "deputy/cpu/step.h"

namespace deputy::cpu {

struct FilterEnergy {
  // The filters are [column, 3, 3, depth], and the bias may be null.
  static Result<FilterEnergy> of(BufferPool& memory, const float* filters, const float* bias, int columns, int depth);

  AlignedBuffer gains;  // each input channel's share of a filter's squares, averaged over the filters
  // A huge channel would hide an outlier from a filter that ignores it, so these gains leave out each channel that some
  // filter ignores. The buffer is empty if that is no channel, or so many that the rest would be a poor sample.
  AlignedBuffer common_gains;
  float bias_energy = 0;  // of the largest window whose products exceed the bias of no filter
  // A tap or a channel that is far larger than the rest of its filter ruins the precision where it meets zeros, so
  // every tile is computed directly.
  bool has_outlier = false;
};

}  // namespace deputy::cpu
