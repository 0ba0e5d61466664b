#pragma once

#include "deputy/graph/graph.h"

namespace deputy {

// The first version of the operator that has the node's types and attributes. A delegate declines a version that it
// does not know, and trusts one that it does. Covers the forms that the conformance cases and the quantizer make.
int version_of(const Graph& graph, const Node& node);

}  // namespace deputy
