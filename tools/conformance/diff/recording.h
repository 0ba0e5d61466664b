// The value of every tensor in one run on the oracle, from which any group of nodes can be cut as a model of its own.
#pragma once

#include <map>

#include "deputy/conformance/harness/tested_backends.h"

namespace deputy::conformance {

struct Submodel {
  std::shared_ptr<const Model> model;
  Arrays inputs;
  Arrays outputs;  // the oracle's
  bool has_state = false;
};

class Recording {
 public:
  // A null signature stands for the main graph.
  static Result<Recording> make(const Registry& registry, std::shared_ptr<const Model> model,
                                const Signature* signature, const Arrays& inputs);

  // Whether make() could allocate the model for inputs of these shapes.
  static Status try_shapes(const Registry& registry, std::shared_ptr<const Model> model, const Signature* signature,
                           const std::vector<Shape>& shapes);

  // The nodes of a subgraph that a backend could have run. Of one that ran several times, the last run is kept.
  std::vector<int32_t> comparable_nodes(int graph) const;

  // `nodes` are ascending. Its outputs are the tensors that the rest of the graph needs from them.
  Result<Submodel> extract(int graph, const std::vector<int32_t>& nodes) const;

 private:
  struct Run {
    std::vector<data::Array> values;    // by tensor
    std::vector<std::string> backends;  // by node
  };

  std::shared_ptr<const Model> model_;
  std::map<int, Run> runs_;
};

}  // namespace deputy::conformance
