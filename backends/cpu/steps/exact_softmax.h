#pragma once

#include <array>

#include "deputy/cpu/step.h"

namespace deputy::cpu {

// The softmax of each row of bytes, in TFLite's fixed point. A byte lies at most 255 steps below the peak of its row,
// so a table holds every exponential.
class ExactSoftmax final : public Step {
 public:
  // `scale` is what a step of the input is worth in the exponent.
  static bool can_take(double scale) { return scale >= 0x1p-26; }

  ExactSoftmax(Value* in, Value* out, Format format, int columns, double scale)
      : Step({in}, out),
        format_(format),
        columns_(columns),
        rows_(static_cast<int>(in->size / columns)),
        scale_(scale) {}

  const char* name() const override { return "softmax"; }
  Status prepare(const Setup& setup) override;
  void run(const Workspace& workspace) const override;

 private:
  template <class Byte>
  void run_rows(IndexRange rows) const;

  Format format_;
  int columns_;
  int rows_;
  double scale_;
  int tasks_ = 1;
  std::array<int32_t, 256> powers_{};  // by the steps below the peak
};

}  // namespace deputy::cpu
