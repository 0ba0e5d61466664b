#pragma once

#include "deputy/graph/graph.h"

namespace deputy::accuracy {

// A digest of a graph's nodes, and of `tensors` with their weights, by which to cache what was measured of it.
std::string fingerprint(const Graph& graph, std::span<const Tensor> tensors);

}  // namespace deputy::accuracy
