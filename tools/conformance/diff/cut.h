// Some nodes of a recorded graph, as a model of their own.
#pragma once

#include "deputy/conformance/diff/recording.h"

namespace deputy::conformance {

// The shapes that the model's inputs are declared with.
enum class InputShapes {
  recorded,
  of_file  // so that it is resized just as the whole model was
};

// Its lists name the whole graph's tensors and nodes.
struct Cut {
  std::shared_ptr<const Model> model;
  std::vector<int32_t> tensors;  // by the model's own index
  std::vector<int32_t> nodes;    // the same; stored weights keep the node that expands them

  // Gives the outputs and the variables.
  Result<Values> run(Interpreter& interpreter, const Values& operands) const;
};

Result<Cut> cut_out(const std::shared_ptr<const Model>& whole, const RecordedGraph& recorded,
                    const accuracy::Nodes& nodes, accuracy::Outputs outputs, InputShapes shapes);

}  // namespace deputy::conformance
