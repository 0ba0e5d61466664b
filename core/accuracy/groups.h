// Groups of a partition's nodes, in which to look for a fault that shows only when nodes run together.
#pragma once

#include <array>
#include <functional>

#include "deputy/graph/graph.h"

namespace deputy::accuracy {

using Nodes = std::vector<int32_t>;  // in an order in which they can run

// The nodes of `group` that write or lead to any of the tensors. A node writes the variables that it reads.
Nodes ancestors(const Graph& graph, const Nodes& group, std::span<const int32_t> tensors);

// The number of nodes on the longest path.
int depth_of(const Graph& graph, const Nodes& group);

// Two copies of the group, each without a few nodes, so that it falls apart into shallow blocks which can all be
// compiled at once. Where it can, a block ends at a node that all paths go through, which keeps a residual block whole.
// The copies lack different nodes, so that any two neighbours are together in one. Both are empty for a shallow group.
std::array<Nodes, 2> blocks_of(const Graph& graph, const Nodes& group);

// A small part of `group` that still `shows` something, as the group itself does. It is the end of the shortest prefix
// that shows it; if that is short, then every node in it is needed.
Nodes bisect(const Nodes& group, const std::function<bool(const Nodes&)>& shows);

}  // namespace deputy::accuracy
