// Steps that treat each row of a float matrix on its own.
#pragma once

#include "deputy/cpu/step.h"

namespace deputy::cpu {

class RowStep : public Step {
 public:
  RowStep(Value* in, Value* out, int columns)
      : Step({in}, out), columns_(columns), rows_(static_cast<int>(in->size / sizeof(float) / columns)) {}

  Status prepare(const Setup& setup) final;
  void run(const Workspace& workspace) const final;

 protected:
  virtual double cycles_per_element() const = 0;
  virtual void run_rows(const Kernels& kernels, IndexRange rows) const = 0;
  const float* input_row(ptrdiff_t row) const { return inputs[0]->as<float>() + row * columns_; }

  int columns_;

 private:
  int rows_;
  int tasks_ = 1;
};

// A second input is a number by which the first is multiplied.
class Softmax final : public RowStep {
 public:
  Softmax(Value* in, Value* out, int columns, float beta) : RowStep(in, out, columns), beta_(beta) {}
  const char* name() const override { return "softmax"; }

 private:
  double cycles_per_element() const override { return 1; }
  void run_rows(const Kernels& kernels, IndexRange rows) const override;

  float beta_;
};

class RowSum final : public RowStep {
 public:
  RowSum(Value* in, Value* out, int columns, bool averages) : RowStep(in, out, columns), averages_(averages) {}
  const char* name() const override { return "sum"; }

 private:
  double cycles_per_element() const override { return 0.2; }
  void run_rows(const Kernels& kernels, IndexRange rows) const override;

  bool averages_;
};

// Divides each row by its length, or by `shortest` if that is more.
class UnitLength final : public RowStep {
 public:
  UnitLength(Value* in, Value* out, int columns, float shortest) : RowStep(in, out, columns), shortest_(shortest) {}
  const char* name() const override { return "unit_length"; }

 private:
  double cycles_per_element() const override { return 0.7; }
  void run_rows(const Kernels& kernels, IndexRange rows) const override;

  float shortest_;
};

// Where the largest value of each row is, or with a sign of -1 the least, as int32 or int64.
class ExtremeIndex final : public RowStep {
 public:
  ExtremeIndex(Value* in, Value* out, int columns, float sign, bool is_wide)
      : RowStep(in, out, columns), sign_(sign), is_wide_(is_wide) {}
  const char* name() const override { return "arg_extreme"; }

 private:
  double cycles_per_element() const override { return 1; }
  void run_rows(const Kernels& kernels, IndexRange rows) const override;

  float sign_;
  bool is_wide_;
};

// Each row is of complex numbers, and `columns` counts their parts.
class Magnitudes final : public RowStep {
 public:
  using RowStep::RowStep;
  const char* name() const override { return "magnitudes"; }

 private:
  double cycles_per_element() const override { return 0.5; }
  void run_rows(const Kernels& kernels, IndexRange rows) const override;
};

// The first half of a dynamic-range layer: quantizes each row to 8 bits over its own range, as TFLite does. Gives
// Format::int16, and the rows' RunEncodings as its side output.
class DynamicQuantize final : public RowStep {
 public:
  DynamicQuantize(Value* in, Value* out, Value* scales, int columns, bool asymmetric)
      : RowStep(in, out, columns), asymmetric_(asymmetric) {
    side_output = scales;
  }
  const char* name() const override { return "quantize"; }

 private:
  double cycles_per_element() const override { return 0.7; }
  void run_rows(const Kernels& kernels, IndexRange rows) const override;
  void run_row(const Kernels& kernels, const float* in, ptrdiff_t row) const;

  bool asymmetric_;
};

}  // namespace deputy::cpu
