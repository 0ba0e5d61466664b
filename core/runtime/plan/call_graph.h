#pragma once

#include <vector>

#include "deputy/graph/graph.h"

namespace deputy {

// What follows from how a model's subgraphs call each other.
struct CallGraph {
  struct Entry {
    int height = 0;               // how deep its calls go
    int callers = 0;              // the nodes that call it, and one for the application if it is a way in
    bool uses_variables = false;  // it, or a subgraph that it calls, reads or assigns a resource variable
  };

  // Refuses calls that go deeper than `nesting`, or in a circle.
  static Result<CallGraph> of(const Model& model, int64_t nesting);

  std::vector<Entry> graphs;
};

}  // namespace deputy
