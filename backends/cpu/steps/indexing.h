// Steps whose data says which elements to take.
#pragma once

#include "deputy/cpu/step.h"

namespace deputy::cpu {

// Takes slices from a table [batch, line, indexed axes..., slice] by indices [batch, position, indexed axis]. It reads
// nothing past the end of the table.
class Gather final : public Step {
 public:
  struct Spec {
    Shape table;
    int batch_axes;
    int first_axis;  // that is indexed
    int axes;
    bool has_wide_indices;  // int64, not int32
    size_t element_size;
  };

  Gather(const Spec& spec, Value* table, Value* indices, Value* out) : Step({table, indices}, out), spec_(spec) {}

  // Fails on the first index that is out of range.
  static Status check(const Spec& spec, ops::Integers indices);

  const char* name() const override { return "gather"; }
  Status prepare(const Setup& setup) override;
  Status prologue(const sdk::Run&) const override;
  void run(const Workspace& workspace) const override;

 private:
  ops::Integers indices() const;

  template <class Index>
  void copy_slices(const Index* indices) const;

  Spec spec_;
  int lines_ = 0;  // of all batches
  int lines_per_batch_ = 0;
  int positions_ = 0;  // of each batch
  size_t slice_size_ = 0;
};

// Chooses between elements of one or four bytes. The condition has the output's shape; a choice has that too, or one
// element.
class Select final : public Step {
 public:
  Select(Value* condition, Value* if_true, Value* if_false, Value* out) : Step({condition, if_true, if_false}, out) {}

  const char* name() const override { return "select"; }
  Status prepare(const Setup& setup) override;
  void run(const Workspace& workspace) const override;

 private:
  int tasks_ = 1;
};

}  // namespace deputy::cpu
