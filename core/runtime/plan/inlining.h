// Copies the subgraphs of composites into their caller, where their nodes share its partitions and its arena.
#pragma once

#include <functional>

#include "deputy/graph/graph.h"

namespace deputy {

// Whether the same bytes stand for the same numbers in both, so that one can be read in place of the other.
bool means_the_same(const Tensor& a, const Tensor& b);

// The file's nodes and tensors keep their indices, and the copies come after them. Each composite stays in the list,
// so that a plan can still give it to a backend whole. One whose subgraph cannot simply stand in its place, or has a
// node for which `has_user_kernel`, is not copied. Gives nothing if none is. Each composite takes the size of
// its subgraph from `allowance`, which counts nodes; if that runs out, nothing is inlined.
std::optional<Graph> inline_composites(const Model& model, int graph, int64_t& allowance,
                                       const std::function<bool(const Node&)>& has_user_kernel);

}  // namespace deputy
