#pragma once

#include <unordered_set>

#include "deputy/graph/graph.h"

namespace deputy::quantize {

// A model while it is being rewritten. The float model's tensors keep their indices until finish().
class ModelBuilder {
 public:
  explicit ModelBuilder(Model start) : model(std::move(start)) {}

  // Equal constants share one buffer, as the weights of several signatures did.
  Result<Bytes> keep(Bytes bytes);

  // Without the tensors that nothing uses any more.
  Model finish() &&;

  Model model;

 private:
  std::unordered_set<std::string_view> kept_;
};

void drop_unused_tensors(Model& model, int graph);

}  // namespace deputy::quantize
