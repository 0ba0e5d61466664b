#pragma once

#include <span>
#include <vector>

#include "deputy/abi/plugin.h"
#include "deputy/graph/graph.h"

namespace deputy {

// Nodes that run as one step, and the tensors that cross their boundary, sorted and unique.
struct Partition {
  std::vector<int32_t> nodes;
  std::vector<int32_t> inputs;
  std::vector<int32_t> outputs;

  DeputyPartition abi() const;
};

// One node, with all of its operands on the boundary.
Partition partition_of(const Graph& graph, int node);

// Adds the scales of blocks to the inputs, and sorts the boundary.
void complete_boundary(const Graph& graph, Partition& partition);

// The file's own node for any node: an inlined one counts as its outermost composite. A list has each only once.
int file_node_of(const Graph& graph, int node);
std::vector<int32_t> file_nodes_of(const Graph& graph, std::span<const int32_t> nodes);

// "node 3 (ADD)" or "nodes 0-4, 7".
std::string label_of(const Graph& graph, const Partition& partition);

inline constexpr int kUnclaimed = -2;  // beside the DEPUTY_GROUP_* values

}  // namespace deputy
