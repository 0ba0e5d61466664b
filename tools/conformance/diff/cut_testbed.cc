#include "deputy/conformance/diff/cut_testbed.h"

namespace deputy::conformance {

Result<arrays::Array> CutTestbed::constant(int tensor) {
  if (recorded_.values.contains(tensor)) return recorded_.values.at(tensor);
  const Tensor& stored = recorded_.tensors[tensor];
  DEPUTY_REQUIRE(!stored.sparsity, "{} is sparse", graph().tensor_label(tensor));
  const Bytes bytes = stored.data.value_or(Bytes());
  return arrays::Array{stored.type, stored.shape, {bytes.begin(), bytes.end()}};
}

Result<Values> CutTestbed::run_on_oracle(int node, const Values& operands) {
  if (std::optional<Values> results = recorded_.results_for(node, operands)) return std::move(*results);
  Oracle& oracle = oracles_[node];
  if (!oracle.interpreter) {
    oracle.cut = DEPUTY_TRY(cut_out(model_, recorded_, {node}, accuracy::Outputs::all, InputShapes::recorded));
    oracle.interpreter = DEPUTY_TRY(create_interpreter(oracle.cut.model, {.backends = "reference"}, registry_));
  }
  return oracle.cut.run(*oracle.interpreter, operands).within("{}", graph().node_label(node));
}

accuracy::Attempt CutTestbed::run_on_backend(const accuracy::Nodes& nodes, accuracy::Outputs outputs,
                                             std::span<const Values> operands) {
  if (subject_.process == nullptr || !status_.ok()) return {};
  const auto index = static_cast<int>(recorded_.graph - model_->graphs.data());
  Result<accuracy::Attempt> attempt =
      subject_.process->attempt(index, subject_.backend, nodes, outputs, operands, backends_);
  if (attempt.ok()) return std::move(*attempt);
  status_ = attempt.error();
  return {};
}

Result<std::shared_ptr<Backend>> CutTestbed::make_oracle() const {
  return create_delegate(std::make_shared<Model>(Model{.graphs = {{}}}), {"reference"}, 1, registry_);
}

const std::string& CutTestbed::backend_of(int node) const {
  const auto found = backends_.find(node);
  return found != backends_.end() ? found->second : subject_.backend;
}

}  // namespace deputy::conformance
