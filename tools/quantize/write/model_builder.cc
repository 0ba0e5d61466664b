#include "deputy/quantize/write/model_builder.h"

#include <algorithm>

#include "deputy/data/bytes.h"

namespace deputy::quantize {

Result<Bytes> ModelBuilder::keep(Bytes bytes) {
  if (const auto found = kept_.find(data::as_text(bytes)); found != kept_.end()) return data::as_bytes(*found);
  const Bytes kept = DEPUTY_TRY(model.keep(bytes));
  kept_.insert(data::as_text(kept));
  return kept;
}

Model ModelBuilder::finish() && {
  for (int g = 0; g < std::ssize(model.graphs); ++g) drop_unused_tensors(model, g);
  return std::move(model);
}

void drop_unused_tensors(Model& model, int index) {
  Graph& graph = model.graphs[index];
  std::vector<int> moved(graph.tensors.size(), kAbsent);
  std::vector<Tensor> used;
  const auto use = [&](int32_t& tensor) {
    if (tensor == kAbsent) return;
    if (moved[tensor] == kAbsent) {
      moved[tensor] = static_cast<int>(used.size());
      used.push_back(std::move(graph.tensors[tensor]));
    }
    tensor = moved[tensor];
  };
  std::ranges::for_each(graph.inputs, use);
  for (Node& node : graph.nodes) {
    for (auto* tensors : {&node.inputs, &node.intermediates, &node.outputs}) std::ranges::for_each(*tensors, use);
  }
  std::ranges::for_each(graph.outputs, use);
  for (Signature& signature : model.signatures) {
    if (signature.graph != index) continue;
    for (auto* ports : {&signature.inputs, &signature.outputs}) {
      for (Signature::Port& port : *ports) use(port.tensor);
    }
  }
  for (size_t t = 0; t < used.size(); ++t) {
    std::optional<BlockQuantization> blocks = used[t].quantization.blocks;
    if (!blocks) continue;
    use(blocks->scales);
    use(blocks->zero_points);
    used[t].quantization.blocks = blocks;
  }
  graph.tensors = std::move(used);
}

}  // namespace deputy::quantize
