// A testbed in which each group of nodes is a model of its own, as its reproducer will be.
#pragma once

#include "deputy/conformance/diff/backend_process.h"
#include "deputy/conformance/diff/cut.h"

namespace deputy::conformance {

class CutTestbed final : public accuracy::Testbed {
 public:
  struct Subject {
    BackendProcess* process = nullptr;  // null if the nodes cannot be tried on any backend
    std::string backend;                // empty for the whole list
  };

  CutTestbed(const Registry& registry, std::shared_ptr<const Model> model, const RecordedGraph& recorded,
             Subject subject)
      : registry_(registry), model_(std::move(model)), recorded_(recorded), subject_(std::move(subject)) {}

  const Graph& graph() const override { return *recorded_.graph; }
  const std::vector<Tensor>& tensors() const override { return recorded_.tensors; }
  Result<arrays::Array> constant(int tensor) override;
  Result<Values> run_on_oracle(int node, const Values& operands) override;
  accuracy::Attempt run_on_backend(const accuracy::Nodes& nodes, accuracy::Outputs outputs,
                                   std::span<const Values> operands) override;
  Result<std::shared_ptr<Backend>> make_oracle() const override;

  // Who last ran the node.
  const std::string& backend_of(int node) const;

  // A failure of the kit itself, for which no backend is to blame.
  const Status& status() const { return status_; }

 private:
  struct Oracle {
    Cut cut;
    std::unique_ptr<Interpreter> interpreter;
  };

  const Registry& registry_;
  std::shared_ptr<const Model> model_;
  const RecordedGraph& recorded_;
  Subject subject_;
  std::map<int32_t, Oracle> oracles_;  // these two are by node
  std::map<int32_t, std::string> backends_;
  Status status_;
};

}  // namespace deputy::conformance
