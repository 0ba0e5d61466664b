#pragma once

#include "deputy/graph/graph.h"

namespace deputy::cases {

// The first version of the operator that has the node's types and attributes. A delegate declines a version that it
// does not know, and trusts one that it does. Covers the forms that the cases have.
int version_of(const Graph& graph, const Node& node);

}  // namespace deputy::cases
