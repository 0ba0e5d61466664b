// A foreign kernel between its `init` and its `free`: a user's for one node, or a delegate's for a partition.
#pragma once

#include "deputy/sdk/program.h"
#include "deputy/tflite/context.h"

namespace deputy::tflite {

class Kernel {
 public:
  Kernel(Context& context, const KernelCallbacks& callbacks, std::unique_ptr<NodeEntry> entry);
  Kernel(const Kernel&) = delete;
  Kernel& operator=(const Kernel&) = delete;
  ~Kernel();

  NodeEntry& entry() const { return *entry_; }
  std::span<const int32_t> inputs() const { return items(entry_->node.inputs); }
  std::span<const int32_t> outputs() const { return items(entry_->node.outputs); }

  Status init();

  // Calls `prepare`, unless it last saw the shapes and the small folded values that the inputs' structs have now.
  Status prepare();
  void forget_preparation() { prepared_for_.clear(); }

  // After prepare(): none where only `invoke` can tell.
  const std::vector<std::optional<Shape>>& output_shapes() const { return output_shapes_; }

  // `boundary` are the inputs that have a buffer in `run`. The others are constants, which their structs have.
  Status run(const sdk::Run& run, std::span<const int32_t> boundary);

 private:
  Status bind_output(const sdk::Run& run, size_t output);
  Status collect_output(const sdk::Run& run, int tensor);
  Status size_output(const sdk::Run& run, int tensor);

  Context& context_;
  TensorTable& tensors_;
  KernelCallbacks callbacks_;
  std::unique_ptr<NodeEntry> entry_;
  std::vector<int32_t> own_outputs_;  // as they were before any callback
  std::vector<std::optional<Shape>> output_shapes_;
  std::vector<int32_t> prepared_for_, situation_;
};

// Brings a struct up to date with a plan that is being made. A folded constant gets its value, but one that merely
// expands stored weights only if `expand`, since a delegate that takes its node does that itself.
Status show_planned(Context& context, const sdk::GraphView& graph, int tensor, bool expand);

// The shapes of `tensors`, and the values of small folded ones, which may be shapes too.
void describe_situation(const TensorTable& table, std::span<const int32_t> tensors, std::vector<int32_t>& description);

sdk::Compiled program_for(std::shared_ptr<Kernel> kernel, Context& context, const sdk::Partition& partition);

}  // namespace deputy::tflite
