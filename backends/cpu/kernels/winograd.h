// Winograd's 3 x 3 convolution. A patch of the input and a filter are each turned into the values of polynomials at a
// few points. The products of those, summed over the channels, are turned back into a tile of the output.
//
// A tile of 2 x 2 has the points 0, 1, -1 and infinity, and takes 16 products in place of 36. With filters scaled by 4
// it is exact in integers. One of 4 x 4 takes 36 in place of 144, and is for floats.
//
// In floats, a pixel outside an output's window cancels only up to rounding, and not at all if it is not finite. So a
// tile is computed directly if its patch has an outlier: a value that is far larger than those of one of its windows.
#pragma once

#include "deputy/cpu/kernels/formats.h"

namespace deputy::cpu {

// The larger tile's points are 0, infinity, and plus and minus these. They round far less than the usual 1 and 2 do.
inline constexpr float kNearPoint = 0.625f, kFarPoint = 1.5f;

// A patch may have this many times the energy of a window, and the error grows with the root of that. The usual ratio
// is 4, and the largest in three trained networks was 59.
inline constexpr float kOutlierRatio = 256;

constexpr int patch_size(int tile) { return tile + 2; }

// One patch, into a plane for each pair of points: float, or int16 without the zero point. Writes whole vectors.
struct PatchArgs {
  const void* in;
  ptrdiff_t row_stride;
  int channels;
  int zero_point;
  void* planes;
  ptrdiff_t plane_stride;

  // For floats. A pixel's energy is the sum over its channels of the value's square times the gain.
  const float* gains;
  const float* common_gains;  // for a second measure; may be null
  float bias_energy;          // what the bias adds to that of each window
  int rows;                   // those of the tile that lie inside the output
  int columns;
};

// One tile, from planes of float or int32. It ends as a matrix product does.
struct TileArgs {
  const void* planes;
  ptrdiff_t plane_stride;
  int channels;
  int rows;  // those of the tile that lie inside the output
  int columns;

  const void* bias;
  const float* scales;
  ExactFactors exact;
  const float* residual;
  const float* slopes;
  float zero_point;
  Clamp clamp;

  void* out;
  ptrdiff_t row_stride;
  ptrdiff_t pixel_stride;
};

struct WinogradKernels {
  bool (*transform_input)(const PatchArgs&);  // returns whether the patch has an outlier
  void (*transform_output)(const TileArgs&);
};

}  // namespace deputy::cpu
