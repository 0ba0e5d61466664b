#include "deputy/runtime/plan/fold_budget.h"

#include <algorithm>

#include "deputy/ops/definition.h"
#include "deputy/ops/work.h"

namespace deputy {
namespace {

// These count elements and multiply-adds.
constexpr double kMostSharedWork = 1 << 28;
constexpr double kWorkPerStoredElement = 8;  // so that weights of any size are expanded, transposed and split
constexpr double kFreeWork = 4096;           // so that arithmetic on shapes is always folded

double elements_of(const Tensor& tensor) { return static_cast<double>(tensor.shape.elements()); }

}  // namespace

FoldBudget::FoldBudget(const Graph& graph, double& shared_work) : shared_work_(shared_work) {
  for (const Tensor& tensor : graph.tensors) {
    if (tensor.data && !tensor.data->empty()) allowance_ += kWorkPerStoredElement * elements_of(tensor);
  }
}

bool FoldBudget::spend_on(const ops::Operands& node) {
  const double work = std::max(ops::estimated_work(node), static_cast<double>(ops::traits_of(node.node()).reads(node)));
  if (work <= kFreeWork) return true;
  const double beyond = std::max(work - allowance_, 0.0);
  if (shared_work_ + beyond > kMostSharedWork) return false;
  shared_work_ += beyond;
  allowance_ -= work - beyond;
  return true;
}

}  // namespace deputy
