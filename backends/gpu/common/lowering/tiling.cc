#include "deputy/gpu/lowering/tiling.h"

#include <algorithm>
#include <optional>

#include "deputy/base/math.h"

namespace deputy::gpu {
namespace {

constexpr std::array<std::array<int, 2>, 9> kTiles{
    {{64, 64}, {128, 32}, {128, 16}, {32, 32}, {16, 16}, {4, 32}, {16, 4}, {4, 16}, {4, 4}}};

// A model of one compute unit, in cycles. The figures are those usual for GPUs, and have not been fitted to any.
constexpr double kProductsPerCycle = 64;
constexpr double kQuadsStagedPerCycle = 1;
constexpr double kLatencyOfASlab = 600;

double cycles_for(const Tiling& tiling, const ProductSizes& sizes, const Limits& limits) {
  const double depth = 4 * tiling.depth_quads;
  const double slab = tiling.rows * tiling.columns * depth / kProductsPerCycle +
                      (tiling.rows + tiling.columns) * tiling.depth_quads / kQuadsStagedPerCycle;
  const auto tiles_per_unit = static_cast<double>(ceil_div(tiling.tiles(sizes), limits.compute_units));
  // Adding up the splits and storing counts as one slab more.
  return static_cast<double>(tiling.slabs(sizes) + 1) * (kLatencyOfASlab + tiles_per_unit * slab);
}

}  // namespace

int64_t Tiling::tiles(const ProductSizes& sizes) const {
  return sizes.matrices * ceil_div(sizes.rows, rows) * ceil_div(sizes.columns, columns);
}

int64_t Tiling::slabs(const ProductSizes& sizes) const { return ceil_div(sizes.depth, 4 * depth_quads); }

Tiling choose_tiling(const ProductSizes& sizes, const Limits& limits) {
  std::optional<Tiling> best;
  for (const auto& [rows, columns] : kTiles) {
    const int splits = limits.group_size * 16 / (rows * columns);
    const int depth_quads = std::max(splits, 4);
    const Tiling tiling{rows, columns, depth_quads, splits,
                        std::max(depth_quads * (rows + 1 + columns), 4 * limits.group_size)};
    if (splits == 0 || static_cast<size_t>(tiling.shared_quads) * kQuadBytes > limits.shared_bytes) continue;
    if (!best || cycles_for(tiling, sizes, limits) < cycles_for(*best, sizes, limits)) best = tiling;
  }
  return best.value_or(Tiling{});
}

}  // namespace deputy::gpu
