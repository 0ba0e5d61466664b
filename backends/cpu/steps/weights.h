// Packs constant weights into the order in which the kernels read them.
#pragma once

#include <functional>
#include <optional>

#include "deputy/cpu/steps/filter_energy.h"

namespace deputy::cpu {

// With 16 bits to a result, TFLite's shortcuts in rescaling a sum are worth a step or more, so they are followed.
enum class Rescaling {
  plain,
  short_factor,  // FixedFactor::shortened()
  // For bytes, with exact=true.
  exact_fixed,  // by a FixedFactor
  exact_real,   // in double
};

// What ExactFactors point into.
struct ExactTable {
  AlignedBuffer mantissas;
  AlignedBuffer exponents;
  AlignedBuffer reals;

  ExactFactors from(ptrdiff_t column) const {
    return ExactFactors{mantissas.as<int32_t>(), exponents.as<int32_t>(), reals.as<double>()}.from(column);
  }
};

struct Weights {
  int tensor = kAbsent;
  int bias = kAbsent;
  int channels = 0;  // that the bias and the scales have; column n takes those of channel n % channels
  // Where the weight for a column and depth is in the tensor, or -1 for zero. Not needed for [column, depth].
  std::function<int64_t(int column, int depth)> index;
  Rescaling rescaling = Rescaling::plain;
  int block_size = 0;          // if the weights are small integers that meet a float input: how many share a scale
  int dequantized = kAbsent;   // the tensor that the node reads, if `tensor` is the compact source of it
  bool has_taps_last = false;  // of a depthwise layer: [channel, tap], where [tap, channel] is usual
};

struct MatrixLayout {
  int groups;
  int columns;  // of each group
  int segments;
  int segment_length;
  Packing packing;
};

struct PackedMatrix {
  AlignedBuffer panels;
  AlignedBuffer bias;  // these four have `padded_columns` for each group
  AlignedBuffer high_bias;
  AlignedBuffer scales;
  AlignedBuffer column_sums;  // with Packing::byte_dot
  ExactTable exact;
  int padded_columns = 0;
  int segment_length = 0;  // rounded up to whole pairs or quads
  ptrdiff_t depth_stride = 0;
  ptrdiff_t panel_stride = 0;

  FilterEnergy energy;  // with Winograd's planes of floats

  // Present if the panels hold each row of a tensor of small integers as a column, for unpack_row().
  std::optional<MatrixLayout> table_layout;
};

// Reads the integers of one of the tensor's rows back.
void unpack_row(const PackedMatrix& packed, int row, float* out);

// What stands for zero once bytes have been made unsigned, for Packing::byte_dot.
inline int unsigned_zero(Encoding in) { return in.zero_point + (in.format == Format::int8 ? 128 : 0); }

// Steps call these through shared_weights.h. A depthwise layer has all but its exact factors in `panels`.
// Kernels multiply padding as zeros, so the weights of a layer that `pads` must be finite.
Result<PackedMatrix> pack_matrix(const Setup& setup, const Weights& weights, const MatrixLayout& layout, Encoding in,
                                 Encoding out, bool pads);
Result<PackedMatrix> pack_depthwise(const Setup& setup, const Weights& weights, int taps, Encoding in, Encoding out,
                                    bool pads);

// Filters [column, 3, 3, depth], as a group for each of Winograd's planes. Only the first has a bias and scales.
Result<PackedMatrix> pack_winograd(const Setup& setup, const Weights& weights, int tile, int depth, Encoding in,
                                   Encoding out, bool pads);

// Float32 or int8 matrices [columns, depth] of one shape, one after another, as they are stored and with a bias of 0.
Result<PackedMatrix> pack_stack(const Setup& setup, std::span<const int> tensors);

}  // namespace deputy::cpu
