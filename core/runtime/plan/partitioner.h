// Groups claimed nodes into partitions, as TFLite does.
#pragma once

#include <span>
#include <vector>

#include "deputy/runtime/host/partition.h"

namespace deputy {

class Partitioner {
 public:
  // `nodes` are those that will run: all but the folded ones. `results` are read after the last of them.
  Partitioner(const Graph& graph, std::span<const int32_t> nodes, std::span<const int32_t> results);

  // Orders `units` (single nodes, and the partitions of earlier backends, in an order in which they can run) and cuts
  // them into runs of one group. The first ready unit decides a run's group, and every ready unit of that group joins
  // until none can; so a run need not be contiguous. Units with side effects keep their order. Returns indices.
  std::vector<std::vector<int>> sweep(std::span<const Partition> units, std::span<const int> groups) const;

  Partition merge(std::vector<int32_t> nodes) const;

  // The same, with more results.
  Partitioner exposing(std::span<const int32_t> tensors) const;

 private:
  bool has_side_effects(const Partition& unit) const;

  const Graph& graph_;
  std::vector<int> reads_;  // of each tensor, by nodes and as a result
};

}  // namespace deputy
