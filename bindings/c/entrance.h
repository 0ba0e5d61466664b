// A subgraph that the application invokes: keeps its TfLiteTensors and the runtime in step with each other.
#pragma once

#include "deputy/runtime/interpreter.h"
#include "deputy/tflite/context.h"

namespace deputy::c {

class Entrance {
 public:
  Entrance(Runner runner, tflite::Context& context);

  Runner& runner() { return runner_; }
  tflite::Context& context() const { return context_; }

  // From now on it is kept up to date.
  Result<TfLiteTensor*> tensor(int index);
  Status set_custom_allocation(int index, const TfLiteCustomAllocation& allocation, bool check_alignment);

  // `via` is this subgraph's runner or signature, whose index `input` is.
  Status resize_input(Runner& via, int input, const int* dims, int rank);
  Status allocate();
  Status invoke(Profile* profile);

  // After any call on the runtime, since even one that fails may have moved memory. Allocates nothing.
  void refresh();
  void publish_variables();

 private:
  bool is_string_input(int index) const;
  bool has_foreign_memory(int index) const;
  Status check_custom_allocations() const;
  Status take_strings(int index);
  void publish(std::span<const int32_t> indices);

  Runner runner_;
  const Graph& graph_;
  tflite::Context& context_;
  tflite::TensorTable& tensors_;
  std::set<int> watched_;
  std::map<int, std::span<std::byte>> custom_;  // allocations, which are bound to the runtime
};

}  // namespace deputy::c
