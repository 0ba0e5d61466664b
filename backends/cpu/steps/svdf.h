#pragma once

#include "deputy/cpu/steps/matrix.h"

namespace deputy::cpu {

// One step of an SVDF layer, in float32 or int8. A unit's filters lie side by side in the state and in the time
// weights, so its result is one dot product.
class Svdf final : public Step {
 public:
  struct Spec {
    Format format = Format::f32;
    int batches = 0;
    int units = 0;
    int filters = 0;
    int memory = 0;

    Value* input = nullptr;
    Value* time_weights = nullptr;
    Value* bias = nullptr;  // may be null
    Value* state = nullptr;
    Matrix feature_weights;
    Requantization to_state;  // for int8
    Requantization to_output;
  };

  Svdf(Spec spec, Value* out);

  const char* name() const override { return "svdf"; }
  Status prepare(const Setup& setup) override;
  size_t scratch_per_thread() const override { return scratch_.size(); }
  void run(const Workspace& workspace) const override;

 private:
  template <class T>
  T* remember(int batch, const std::byte* features) const;
  int8_t wide_result(const int16_t* state, ptrdiff_t unit) const;

  Spec spec_;
  RowDotsKernel kernel_ = nullptr;
  ScratchLayout scratch_;
  struct {
    size_t sums, features, staging;
  } at_{};
};

}  // namespace deputy::cpu
