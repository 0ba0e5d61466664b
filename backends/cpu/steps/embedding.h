#pragma once

#include "deputy/cpu/step.h"

namespace deputy::cpu {

// Takes rows from a table of small integers by their ids, and gives their real values. It reads nothing past the end of
// the table or of its scales.
//
// A language model often has the same table as the weights of its last layer. The rows then come from that layer's
// packed copy, or the file's pages would return to memory beside it. The layer may belong to a signature that is
// planned later, so each run looks for it.
class QuantizedLookup final : public Step {
 public:
  struct Spec {
    ElementType type;
    Shape table;
    int64_t block_size;         // how many neighbours share a scale
    std::vector<float> scales;  // unless a value holds them
    bool has_half_scales = false;
  };

  QuantizedLookup(Spec spec, Value* table, Value* ids, Value* scales, Value* out);

  const char* name() const override { return "embedding"; }
  Status prepare(const Setup& setup) override;
  Status prologue(const sdk::Run&) const override;
  void run(const Workspace& workspace) const override;

 private:
  std::span<const int32_t> ids() const { return {inputs[1]->as<int32_t>(), inputs[1]->size / sizeof(int32_t)}; }
  float scale_of(int64_t block) const;

  Spec spec_;
  const void* identity_ = nullptr;  // of the table
};

}  // namespace deputy::cpu
