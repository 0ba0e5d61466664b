// Copies the subgraphs of composites into their caller, where their nodes share its partitions and its arena.
#pragma once

#include <functional>

#include "deputy/graph/graph.h"

namespace deputy {

// The file's nodes and tensors keep their indices, and the copies come after them. Each composite stays in the list,
// so that a plan can still give it to a backend whole. One whose subgraph cannot simply stand in its place, or has a
// node for which `has_user_kernel`, is not copied. Gives nothing if none is, or if that would make over `most_nodes`.
std::optional<Graph> inline_composites(const Model& model, int graph, int64_t most_nodes,
                                       const std::function<bool(const Node&)>& has_user_kernel);

}  // namespace deputy
