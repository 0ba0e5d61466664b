#pragma once

#include "deputy/ops/operands.h"

namespace deputy {

// Bounds the work of constant folding in one plan. Folding runs on the oracle's plain kernels, so a huge computation is
// better left to the invoke, where it has the fast backends and only costs those who ask for a result.
class FoldBudget {
 public:
  // A graph has an allowance that grows with its weights. Work beyond that is added to `shared_work`, which has one
  // bound for all subgraphs.
  FoldBudget(const Graph& graph, double& shared_work);

  // Whether the node's work fits in what is left. If so, it is deducted.
  bool spend_on(const ops::Operands& node);

 private:
  double allowance_ = 0;
  double& shared_work_;
};

}  // namespace deputy
