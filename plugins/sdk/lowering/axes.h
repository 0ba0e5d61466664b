// Nested loops over two strided operands.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "deputy/graph/shape.h"

namespace deputy::sdk::lowering {

struct Axis {
  int count;
  std::array<ptrdiff_t, 2> strides;
};

using Axes = std::vector<Axis>;  // outermost first

inline ptrdiff_t dense_stride(const Shape& shape, int axis) { return shape.elements(axis + 1, shape.rank()); }

// Returns the same iterations in as few loops as possible, but no fewer than `least`.
inline Axes simplified(const Axes& axes, size_t least) {
  Axes result;
  for (const Axis& axis : axes) {
    if (axis.count == 1) continue;
    const std::array whole{axis.strides[0] * axis.count, axis.strides[1] * axis.count};
    if (!result.empty() && result.back().strides == whole) {
      result.back() = {result.back().count * axis.count, axis.strides};
    } else {
      result.push_back(axis);
    }
  }
  if (result.size() < least) result.insert(result.begin(), least - result.size(), {1, {0, 0}});
  return result;
}

inline int iterations(std::span<const Axis> axes) {
  int product = 1;
  for (const Axis& axis : axes) product *= axis.count;
  return product;
}

// Where the operands are in the iteration with this number.
inline std::array<ptrdiff_t, 2> offsets_at(std::span<const Axis> axes, int iteration) {
  std::array<ptrdiff_t, 2> offsets{};
  for (auto axis = axes.rbegin(); iteration > 0; ++axis) {
    for (const int i : {0, 1}) offsets[i] += iteration % axis->count * axis->strides[i];
    iteration /= axis->count;
  }
  return offsets;
}

// Calls block(first row, offsets, rows) for the rows from `begin` to `end`, a row being one pass of the last axis.
// The rows of one call are consecutive along the axis before it.
template <class Block>
void for_each_block(const Axes& axes, int begin, int end, const Block& block) {
  const std::span<const Axis> outer(axes.data(), axes.size() - 1);
  for (int row = begin; row < end;) {
    const int rows = std::min(end - row, outer.back().count - row % outer.back().count);
    block(row, offsets_at(outer, row), rows);
    row += rows;
  }
}

}  // namespace deputy::sdk::lowering
