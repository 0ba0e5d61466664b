#pragma once

#include "deputy/quantize/environment.h"
#include "deputy/quantize/sample.h"
#include "deputy/sdk/operator.h"

namespace deputy::quantize {

// A model that takes samples, on any backend.
class SampleRunner {
 public:
  // Called after each run of each subgraph, while all of its tensors have their values.
  using Watcher = std::function<Status(const Runner&)>;

  static Result<std::unique_ptr<SampleRunner>> open(Model model, const Environment& environment, Watcher watcher = {});

  Runner runner(int graph) const { return interpreter_->subgraph_runner(graph); }
  Status reset() { return interpreter_->reset_variables(); }

  Status prepare(int graph, std::span<const Shape> shapes) const;

  // The inputs take the shapes of the sample. A float value for a quantized input is quantized.
  Status run(const Sample& sample);

 private:
  SampleRunner() = default;
  Result<sdk::Kernel> probe_kernel(const sdk::NodeView& node);

  Watcher watcher_;
  Status watched_;
  std::optional<sdk::OperatorTable> probe_;
  std::shared_ptr<Interpreter> interpreter_;
};

// The subgraphs that run as graphs: the main one, the signatures', and all that they call.
std::vector<bool> callable_graphs(const Model& model);

// Whether a tensor is a constant, or only the expansion of one by DEQUANTIZE or DENSIFY.
std::vector<bool> stored_tensors(const Graph& graph);

}  // namespace deputy::quantize
