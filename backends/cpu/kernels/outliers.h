// Finds the patches of floats that Winograd's method must leave to a direct product.
#pragma once

#include "deputy/cpu/kernels/simd.h"

DEPUTY_KERNELS_BEGIN

// False for a NaN or an infinity in the patch, whose energy includes the window's.
HWY_INLINE bool is_comparable(float patch, float window) {
  return patch <= std::numeric_limits<float>::max() && patch * (1 / kOutlierRatio) <= window;
}

HWY_INLINE float sum_of_lanes(Floats values) { return hn::GetLane(hn::SumOfLanes(kFloats, values)); }

// An energy below kTinyEnergy may have lost squares that underflowed. After a product with kUnderflowScale, the square
// of a normal float cannot underflow.
inline constexpr float kTinyEnergy = 0x1p-90f, kUnderflowScale = 0x1p80f;

struct Energies {
  float patch = 0;
  float smallest_window = std::numeric_limits<float>::max();
};

// Measures the energies of the values after multiplying them by `scale`.
template <int Tile>
HWY_NOINLINE Energies measure(const PatchArgs& args, const float* gains, float scale) {
  constexpr int kSize = patch_size(Tile);
  float lines[kSize][Tile];  // of three pixels each
  Floats patch = splat(0);
  for (int y = 0; y < kSize; ++y) {
    const float* const row = static_cast<const float*>(args.in) + y * args.row_stride;
    Floats pixels[kSize];
    DEPUTY_UNROLL for (Floats& pixel : pixels) pixel = splat(0);
    for (int channel = 0; channel < args.channels; channel += kLanes) {
      const Floats gain = load(gains + channel);
      DEPUTY_UNROLL for (ptrdiff_t x = 0; x < kSize; ++x) {
        const Floats value =
            first_lanes(load(row + x * args.channels + channel), args.channels - channel, 0) * splat(scale);
        pixels[x] = hn::MulAdd(value * value, gain, pixels[x]);
      }
    }
    DEPUTY_UNROLL for (const Floats& pixel : pixels) patch = patch + pixel;
    DEPUTY_UNROLL for (int x = 0; x < Tile; ++x) lines[y][x] = sum_of_lanes(pixels[x] + pixels[x + 1] + pixels[x + 2]);
  }
  Energies energies{.patch = sum_of_lanes(patch)};
  for (int y = 0; y < args.rows; ++y) {
    for (int x = 0; x < args.columns; ++x)
      energies.smallest_window = std::min(energies.smallest_window, lines[y][x] + lines[y + 1][x] + lines[y + 2][x]);
  }
  return energies;
}

// These two read the patch again, and compare it with each window of the tile.
template <int Tile>
HWY_NOINLINE bool exceeds_a_tiny_window(const PatchArgs& args, const float* gains) {
  const Energies energies = measure<Tile>(args, gains, kUnderflowScale);
  return !is_comparable(energies.patch,
                        energies.smallest_window + args.bias_energy * kUnderflowScale * kUnderflowScale);
}

template <int Tile>
HWY_NOINLINE bool exceeds_a_window(const PatchArgs& args, const float* gains) {
  const Energies energies = measure<Tile>(args, gains, 1);
  if (energies.patch + args.bias_energy < kTinyEnergy) return exceeds_a_tiny_window<Tile>(args, gains);
  return !is_comparable(energies.patch, energies.smallest_window + args.bias_energy);
}

// The energy of a patch and of the pixels in its middle, taken while the transform has them in registers. Every window
// holds one of those pixels, which nearly always settles the question without a look at the windows.
template <int Tile>
class PatchEnergy {
 public:
  HWY_INLINE PatchEnergy() : whole_(splat(0)) { DEPUTY_UNROLL for (Floats& sum : middle_) sum = splat(0); }

  // Takes one vector of channels of each pixel, row by row. A sum for each row keeps the chains of additions short.
  HWY_INLINE void add(int y, int x, Floats value) {
    row_ = x == 0 ? value * value : hn::MulAdd(value, value, row_);
    if (x == kSize - 1) rows_ = y == 0 ? row_ : rows_ + row_;
    const int down = y - kFirst, across = x - kFirst;
    if (down >= 0 && down < kSide && across >= 0 && across < kSide) squares_[down * kSide + across] = value * value;
  }

  HWY_INLINE void end_vector(const PatchArgs& args, ptrdiff_t channel) {
    if (HWY_UNLIKELY(args.channels - channel < kLanes)) {  // the other lanes hold the next pixel
      rows_ = first_lanes(rows_, args.channels - channel, 0);
      DEPUTY_UNROLL for (Floats& square : squares_) square = first_lanes(square, args.channels - channel, 0);
    }
    const Floats gain = load(args.gains + channel);
    whole_ = hn::MulAdd(rows_, gain, whole_);
    DEPUTY_UNROLL for (int i = 0; i < kSide * kSide; ++i) middle_[i] = hn::MulAdd(squares_[i], gain, middle_[i]);
  }

  HWY_INLINE bool has_outlier(const PatchArgs& args) const {
    const float whole = sum_of_lanes(whole_);
    if (HWY_UNLIKELY(args.common_gains != nullptr) && exceeds_a_window<Tile>(args, args.common_gains)) return true;
    if (HWY_UNLIKELY(whole + args.bias_energy < kTinyEnergy)) return exceeds_a_tiny_window<Tile>(args, args.gains);
    if (is_comparable(whole, args.bias_energy)) return false;
    float least = sum_of_lanes(middle_[0]);
    DEPUTY_UNROLL for (int i = 1; i < kSide * kSide; ++i) {
      const bool is_needed = (i < kSide || args.rows == Tile) && (i % kSide == 0 || args.columns == Tile);
      if (is_needed) least = std::min(least, sum_of_lanes(middle_[i]));
    }
    return !is_comparable(whole, least + args.bias_energy) && exceeds_a_window<Tile>(args, args.gains);
  }

 private:
  static constexpr int kSize = patch_size(Tile);
  // The middle is a square of this side, from this row and column on. All windows but those of a fourth row or column
  // hold its first pixel.
  static constexpr int kSide = Tile / 2, kFirst = Tile / 2;

  Floats whole_;
  Floats middle_[kSide * kSide];
  Floats row_;
  Floats rows_;
  Floats squares_[kSide * kSide];
};

DEPUTY_KERNELS_END
