// Operators that trade blocks of an image for channels or batches. Their resolving methods allocate nothing.
#pragma once

#include "deputy/ops/layout.h"

namespace deputy::ops {

// Reshape the input to `shape`, transpose that by `order`, and its elements lie as those of the output do.
struct Transposition {
  Shape shape;
  Permutation order{};
};

// Between an image [batch, y, x, channel] and one that has each square block of its pixels, row by row, as one pixel.
template <OpCode Code>
struct DepthBlocks {
  static constexpr bool kToSpace = Code == OpCode::depth_to_space;
  static constexpr Identity id{Code, kToSpace ? "DepthToSpaceOptions" : "SpaceToDepthOptions"};
  static constexpr Arity arity{.inputs = 1};
  static constexpr Traits traits = kOnePass;

  int block_size = 0;

  static constexpr auto fields = std::tuple{Field{"block_size", &DepthBlocks::block_size}};

  Result<Transposition> transposition(const Operands& in) const;
  Result<Shapes> infer(const Operands& in) const;
};

using DepthToSpace = DepthBlocks<OpCode::depth_to_space>;
using SpaceToDepth = DepthBlocks<OpCode::space_to_depth>;

// Both are indexed by spatial axis. Those are the axes that follow the batch.
struct Blocking {
  Shape block;
  Margins margins{};
};

// Between a tensor and one that has a batch for each position within a block. Inputs: a tensor, the block's shape, and
// margins [spatial axis, 2]. SPACE_TO_BATCH_ND first adds them as PAD would; BATCH_TO_SPACE_ND crops them last.
template <OpCode Code>
struct BatchBlocks {
  static constexpr bool kToSpace = Code == OpCode::batch_to_space_nd;
  static constexpr Identity id{Code};
  static constexpr Arity arity{.inputs = 3};
  static constexpr Traits traits = kOnePass;

  Result<Blocking> blocking(const Operands& in) const;
  Result<Shapes> infer(const Operands& in) const;
};

using BatchToSpaceNd = BatchBlocks<OpCode::batch_to_space_nd>;
using SpaceToBatchNd = BatchBlocks<OpCode::space_to_batch_nd>;

Definitions blocks_definitions();

}  // namespace deputy::ops
