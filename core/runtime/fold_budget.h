#pragma once

#include "deputy/ops/operands.h"

namespace deputy {

// Bounds the work of constant folding in one plan. Folding runs on the oracle's plain kernels, so a huge computation is
// better left to the invoke, where it has the fast backends and only costs those who ask for a result.
class FoldBudget {
 public:
  explicit FoldBudget(const Graph& graph);

  // Whether the node's work fits in what is left. If so, it is deducted.
  bool spend_on(const ops::Operands& node);

 private:
  double left_;
};

}  // namespace deputy
