// A testbed inside a running interpreter, with a second instance of the backend.
#pragma once

#include "deputy/accuracy/testbed.h"

namespace deputy::accuracy {

// Fails if the oracle has no one right answer for the node.
Status check_comparable(Trial& trial, int node);

// Gives all that the steps write.
Result<Values> run_steps(Trial& trial, std::span<const Step> steps, const Values& operands);

class TrialTestbed final : public Testbed {
 public:
  // The instance is made when it is first needed. If that fails, the backend counts as declining everything.
  TrialTestbed(Trial& trial, MakeInstance make_instance) : trial_(trial), make_instance_(std::move(make_instance)) {}

  // Readies the oracle for these nodes. Fails if one of them is not comparable.
  Status prepare(const Nodes& nodes);

  const Graph& graph() const override { return trial_.graph(); }
  const std::vector<Tensor>& tensors() const override { return trial_.overlay().tensors(); }
  Result<arrays::Array> constant(int tensor) override { return trial_.constant(tensor); }
  Result<Values> run_on_oracle(int node, const Values& operands) override;
  Attempt run_on_backend(const Nodes& nodes, Outputs outputs, std::span<const Values> operands) override;
  Result<std::shared_ptr<Backend>> make_oracle() const override;

 private:
  Trial& trial_;
  MakeInstance make_instance_;  // null once it has been called
  std::shared_ptr<Backend> instance_;
  std::map<int32_t, Step> oracle_;  // by node
};

}  // namespace deputy::accuracy
