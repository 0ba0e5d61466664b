#include "deputy/data/signature.h"

namespace deputy::data {

Result<const Signature*> find_signature(const Model& model, std::string_view key) {
  if (key.empty()) return static_cast<const Signature*>(nullptr);
  std::vector<std::string> keys;
  for (const Signature& signature : model.signatures) {
    if (signature.key == key) return &signature;
    keys.push_back(format("'{}'", signature.key));
  }
  return Error("there is no signature '{}'; the model has {}", key, keys.empty() ? "none" : join(keys));
}

Result<Runner> runner_for(Interpreter& interpreter, const Signature* signature) {
  if (signature == nullptr) return interpreter.subgraph_runner(0);
  return interpreter.signature(signature->key);
}

SignatureCoverage coverage_of(const Model& model, const Signature* chosen) {
  SignatureCoverage coverage{.is_chosen = chosen != nullptr, .graph = graph_of(chosen)};
  for (const Signature& signature : model.signatures) {
    const bool is_used = chosen != nullptr ? signature.key == chosen->key : signature.graph == 0;
    if (is_used && !coverage.key) {
      coverage.key = signature.key;
    } else {
      coverage.others.push_back(signature.key);
    }
  }
  return coverage;
}

}  // namespace deputy::data
