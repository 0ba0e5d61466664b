// Gives constants that have one value one DeputyTensor.identity, in whichever subgraph they are. A model's signatures
// each have tensors of their own for the same weights, which a backend should pack only once.
#pragma once

#include <map>
#include <unordered_map>

#include "deputy/graph/graph.h"

namespace deputy {

// An identity is the address of the first tensor with that value, which outlives every program.
class Identities {
 public:
  explicit Identities(const Model& model);

  // `graph` is the model's graph `index`, or that with its composites inlined.
  const void* of_stored(int index, const Graph& graph, int tensor) const;
  const void* of_folded(int index, const Graph& graph, const Node& node, int output, std::vector<const void*> inputs);

 private:
  struct Stored {
    const Graph* graph;
    int tensor;
  };

  struct Folded {
    const Node* node;
    int output;
    const Tensor* tensor;
  };

  const Tensor* address_of(int index, const Graph& graph, int tensor) const;

  const Model& model_;
  std::unordered_map<const void*, std::vector<Stored>> stored_;     // by the address of their data
  std::map<std::vector<const void*>, std::vector<Folded>> folded_;  // by the identities of their inputs
};

}  // namespace deputy
