// How the product kernel divides a result among groups and threads.
#pragma once

#include "deputy/gpu/device.h"

namespace deputy::gpu {

struct ProductSizes {
  int64_t matrices = 1;
  int64_t rows = 0;
  int64_t depth = 0;
  int64_t columns = 0;
};

struct Tiling {
  int rows = 0;
  int columns = 0;
  int depth_quads = 0;  // of a slab
  int splits = 0;       // threads that share the sum of one block
  int shared_quads = 0;

  int64_t tiles(const ProductSizes& sizes) const;
  int64_t slabs(const ProductSizes& sizes) const;
};

// Large tiles read least, and small ones with split sums keep a device busy on a small result.
Tiling choose_tiling(const ProductSizes& sizes, const Limits& limits);

}  // namespace deputy::gpu
