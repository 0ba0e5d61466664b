// Where to look for a fault that shows only when nodes run together.
#pragma once

#include "deputy/graph/graph.h"

namespace deputy::accuracy {

using Nodes = std::vector<int32_t>;  // ascending

// For each node of a partition: it, and the nearest of the nodes that lead to it. None is the whole partition.
std::vector<Nodes> neighbourhoods(const Graph& graph, const Nodes& partition);

// The group without each run of `length` nodes in turn.
std::vector<Nodes> without_runs(const Nodes& group, size_t length);

}  // namespace deputy::accuracy
