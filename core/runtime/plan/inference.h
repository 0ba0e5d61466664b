// Validates nodes and carries shapes through the graph: ahead of time where it can, and else just before a node runs.
#pragma once

#include "deputy/runtime/plan/constants.h"
#include "deputy/runtime/plan/fold_budget.h"
#include "deputy/runtime/plan/intrinsic.h"
#include "deputy/runtime/plan/partitioner.h"
#include "deputy/runtime/session.h"

namespace deputy {

class Inference {
 public:
  Inference(Session& session, Overlay& overlay, Constants& constants, std::span<const int32_t> kept);

  // Gives every tensor its shape or marks it as dynamic, and folds the nodes that depend on no input.
  Status run_ahead();

  // For a dynamic node whose inputs now have values. Outputs that only its kernel can size are left without a shape.
  Status run_late(int node);

  // The user's kernel for a node, if there is one.
  const DeputyOperator* user_kernel(int node) const;

  // Null unless the runtime runs this node itself.
  Intrinsic* intrinsic(int node) const { return intrinsics_[node].get(); }
  Status make_intrinsic(int node);

  // Whether any node, or the application, reads the tensor.
  bool is_read(int tensor) const { return is_read_[tensor]; }

 private:
  enum class When { ahead, late };

  Status infer_ahead(int node);
  Status infer(int node, When when);
  Status infer_by_user(int node, const DeputyOperator& kernel);
  void trust_file(int node);
  bool can_fold(int node, FoldBudget& budget) const;

  Session& session_;
  Overlay& overlay_;
  Constants& constants_;
  std::vector<std::unique_ptr<Intrinsic>> intrinsics_;
  std::vector<bool> is_read_;
  std::vector<bool> guessed_;  // tensors whose shapes rest on what the file says of an operator that we do not know
};

}  // namespace deputy
