#pragma once

#include "deputy/cpu/step.h"
#include "deputy/sdk/lowering/in_place.h"

namespace deputy::cpu {

// Writes a part into a larger target, at a start that comes from the data and moves as far as it must for the part to
// fit. The rest of the target is copied only if the result has other memory.
class Update final : public Step {
 public:
  struct Spec {
    Shape target;
    Shape part;
    bool has_wide_start;  // int64, not int32
    size_t element_size;
  };

  Update(const Spec& spec, Value* target, Value* part, Value* start, Value* out);

  Overwrite overwrite() const { return {static_cast<size_t>(iterations(axes_)), inputs[1]->size}; }

  // The result lies in this output of the partition. In a run in which that has the buffer of `input`, the host is
  // told of each range before it is written.
  void announce_to_host(const Value* input, const Value* output_of_partition);

  const char* name() const override { return "update"; }
  Status prepare(const Setup&) override { return {}; }
  Status prologue(const sdk::Run& run) const override;
  void run(const Workspace& workspace) const override;

 private:
  // Calls visit(offset in the part, offset in the target) for each run of `run_size_` bytes.
  template <class Visit>
  void for_each_run(const Visit& visit) const;

  Spec spec_;
  Axes axes_;  // in bytes, over the runs
  size_t run_size_;
  const Value* host_input_ = nullptr;
  const Value* host_output_ = nullptr;
};

}  // namespace deputy::cpu
