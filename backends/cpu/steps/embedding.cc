#include "deputy/cpu/steps/embedding.h"

#include "deputy/cpu/steps/indexing.h"
#include "deputy/graph/numbers.h"

namespace deputy::cpu {

QuantizedLookup::QuantizedLookup(Spec spec, Value* table, Value* ids, Value* scales, Value* out)
    : Step({table, ids}, out), spec_(std::move(spec)) {
  if (scales != nullptr) inputs.push_back(scales);
  has_prologue = true;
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
  auto* out = output->as<float>();
  for (const int64_t id : ids()) {
    for (int64_t first = id * width; first < (id + 1) * width; first += run) {
      const float scale = scale_of(first / spec_.block_size);
      for (int64_t i = first; i < first + run; ++i)
        *out++ = static_cast<float>(small_integer(spec_.type, table, i)) * scale;
    }
  }
}

}  // namespace deputy::cpu
