// The subgraph that a TFLite host shows a delegate, as a model of ours, and what a backend makes of it.
#pragma once

#include "deputy/runtime/interpreter.h"
#include "tensorflow/lite/c/common.h"

namespace deputy::delegate {

// Tensors keep the host's indices, and constants point into its memory.
class HostGraph {
 public:
  static Result<HostGraph> read(TfLiteContext& context);

  // The nodes that the first of the setup's backends wants, by the host's indices.
  Result<std::vector<int32_t>> claim(const InterpreterSetup& setup);
  const std::string& first_refusal() const { return first_refusal_; }

  bool is_written(int tensor) const { return writers_[tensor] >= 0; }

  // The model for one partition. It folds weights itself, although the host has nodes that do so too.
  std::shared_ptr<const Model> extract(const TfLiteDelegateParams& partition) const;

 private:
  std::shared_ptr<Model> model_ = std::make_shared<Model>(Model{.graphs = {{}}});
  std::vector<int32_t> host_indices_;  // by node
  std::vector<int32_t> writers_;       // by tensor; -1 for none
  std::vector<bool> is_weight_;        // by tensor: folded from the file's constants alone
  std::string first_refusal_;
};

}  // namespace deputy::delegate
