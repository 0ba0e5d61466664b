// What one call of a delegate's Prepare made of one subgraph. Later plans reuse it for as long as it fits them.
#pragma once

#include "deputy/sdk/backend.h"
#include "deputy/tflite/kernel.h"

namespace deputy::tflite {

class Application final : private Negotiation {
 public:
  Application(Context& context, TfLiteDelegate& delegate) : context_(context), delegate_(delegate) {}
  ~Application() override;

  // Calls Prepare. The tensors' structs must show the plan.
  Status prepare(sdk::Claim& claim);

  // Whether its kernels can serve a new plan, in which case repeat() claims their nodes.
  bool fits(const sdk::Claim& claim) const;
  void repeat(sdk::Claim& claim);

  bool is_running() const;
  Result<std::shared_ptr<Kernel>> kernel_for(const sdk::Partition& partition) const;

 private:
  // A partition as the delegate sees it: with the folded nodes that it wants, and whose results it reads.
  struct Subset {
    std::vector<int32_t> nodes, inputs, outputs;
  };

  Result<std::span<TfLiteDelegateParams>> preview(std::span<const int32_t> nodes) override;
  Status replace(const KernelCallbacks& callbacks, std::span<const int32_t> nodes, TfLiteDelegate& delegate) override;
  void take_over(TfLiteOperator* op) override;

  bool takes_dynamic_shapes() const { return (flags_of(delegate_) & kTfLiteDelegateFlagsAllowDynamicTensors) != 0; }
  std::vector<int32_t> offered(const sdk::Claim& claim) const;
  void decline_all(sdk::Claim& claim) const;
  std::vector<int32_t> accept(std::span<const int32_t> nodes);
  Result<Subset> subset_for(const DeputyPartition& partition, const std::set<int32_t>& wanted) const;
  std::vector<int32_t> situation() const;

  Context& context_;
  TfLiteDelegate& delegate_;
  std::vector<int32_t> offered_;
  std::vector<int32_t> situation_;
  std::vector<std::vector<int32_t>> rounds_;  // the nodes that each call of Replace took
  std::vector<std::unique_ptr<TfLiteOperator>> operators_;
  std::map<int32_t, std::shared_ptr<Kernel>> kernels_;  // by their partitions' first nodes

  // During Prepare.
  sdk::Claim* claim_ = nullptr;
  Status failure_;
  std::vector<Owned<TfLiteIntArray>> previewed_lists_;
  std::vector<TfLiteDelegateParams> previewed_;
};

}  // namespace deputy::tflite
