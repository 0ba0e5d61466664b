// The value of every tensor in one run of a model on the oracle.
#pragma once

#include "deputy/accuracy/testbed.h"
#include "deputy/conformance/harness/tested_backends.h"

namespace deputy::conformance {

// Of one subgraph. If it ran several times, this is the last.
struct RecordedGraph {
  const Graph* graph = nullptr;
  std::vector<Tensor> tensors;   // with the shapes that they had
  Values values;                 // of all but the file's constants; a variable's is that from before the invoke
  std::vector<int32_t> writers;  // by tensor: the node, or -1
  std::vector<int> reads;        // by tensor: by nodes, and as an output of the graph
  std::vector<bool> is_folded;   // by node
  accuracy::Nodes comparable;    // the nodes that a backend could have run, and that have one right answer

  bool is_constant(int tensor) const;

  // What the nodes read from outside themselves.
  Values operands_of(const accuracy::Nodes& nodes) const;

  // The node's outputs, if these are the very operands that it had.
  std::optional<Values> results_for(int node, const Values& operands) const;
};

struct Recording {
  std::map<int, RecordedGraph> graphs;  // those that ran
  Arrays outputs;
  std::vector<int32_t> output_tensors;
  int64_t steps = 0;  // that the oracle ran
};

// Makes the invokes, and records the last. A null signature stands for the main graph.
Result<Recording> record(const Registry& registry, const std::shared_ptr<const Model>& model,
                         const Signature* signature, const Invokes& invokes);

// Whether record() could allocate the model for inputs of these shapes.
Status try_recording(const Registry& registry, std::shared_ptr<const Model> model, const Signature* signature,
                     const std::vector<Shape>& shapes);

}  // namespace deputy::conformance
