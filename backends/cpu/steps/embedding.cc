#include "deputy/cpu/steps/embedding.h"

#include "deputy/cpu/steps/indexing.h"
#include "deputy/cpu/steps/shared_weights.h"
#include "deputy/graph/numbers.h"

namespace deputy::cpu {

QuantizedLookup::QuantizedLookup(Spec spec, Value* table, Value* ids, Value* scales, Value* out)
    : Step({table, ids}, out), spec_(std::move(spec)) {
  if (scales != nullptr) inputs.push_back(scales);
  has_prologue = true;
}

Status QuantizedLookup::prepare(const Setup& setup) {
  const sdk::GraphView& graph = setup.partition.graph();
  const int tensor = graph.node(nodes[0]).node().inputs[1];
  if (graph.has_value(tensor)) identity_ = graph.identity(tensor);
  return {};
}

Status QuantizedLookup::prologue(const sdk::Run&) const {
  return Gather::check({.table = spec_.table, .axes = 1}, {ids().data(), static_cast<int>(ids().size()), false});
}

float QuantizedLookup::scale_of(int64_t block) const {
  if (!spec_.scales.empty()) return spec_.scales[block];
  return spec_.has_half_scales ? to_float(inputs[2]->as<Float16>()[block]) : inputs[2]->as<float>()[block];
}

void QuantizedLookup::run(const Workspace&) const {
  const Bytes table(inputs[0]->data, inputs[0]->size);
  const int64_t width = dense_stride(spec_.table, 0), run = std::min(width, spec_.block_size);
  const SharedMatrix packed = identity_ != nullptr ? find_packed_table(identity_, spec_.table[0]) : nullptr;
  auto* out = output->as<float>();
  for (const int32_t id : ids()) {
    if (packed != nullptr) {
      unpack_row(*packed, id, out);
    } else {
      for (int64_t i = 0; i < width; ++i) out[i] = static_cast<float>(small_integer(spec_.type, table, id * width + i));
    }
    for (int64_t first = id * width; first < (id + 1) * width; first += run) {
      const float scale = scale_of(first / spec_.block_size);
      for (int64_t i = 0; i < run; ++i) *out++ *= scale;
    }
  }
}

}  // namespace deputy::cpu
