#include "deputy/runtime/fold_budget.h"

#include <algorithm>

#include "deputy/ops/pooling.h"
#include "deputy/ops/work.h"

namespace deputy {
namespace {

// These count elements and multiply-adds.
constexpr double kMostSharedWork = 1 << 28;
constexpr double kWorkPerStoredElement = 8;  // so that weights of any size are expanded, transposed and split
constexpr double kFreeWork = 4096;           // so that arithmetic on shapes is always folded

constexpr double kMostPasses = 32;          // of a sort or a Fourier transform
constexpr double kMostDivisionSteps = 256;  // of a remainder, one for each power of two between its operands

double elements_of(const Tensor& tensor) { return static_cast<double>(tensor.shape.elements()); }

template <class Pool>
double window_size_of(const ops::Operands& node) {
  const Result<Pool> pool = ops::decode<Pool>(node.node());
  if (!pool.ok()) return 1;
  return static_cast<double>(std::min(pool->filter_h, node[0].shape[1])) * std::min(pool->filter_w, node[0].shape[2]);
}

// An upper bound on how many input elements the node visits, apart from its products.
double reads_of(const ops::Operands& node) {
  using enum OpCode;
  const double outputs = elements_of(node.output());
  switch (node.node().code) {
    case slice:
    case strided_slice:
    case gather:
    case gather_nd:
    case embedding_lookup: return outputs;
    case average_pool_2d: return outputs * window_size_of<ops::AveragePool2D>(node);
    case max_pool_2d: return outputs * window_size_of<ops::MaxPool2D>(node);
    case l2_pool_2d: return outputs * window_size_of<ops::L2Pool2D>(node);
    case local_response_normalization: return outputs * node[0].shape.back();
    case reduce_window:
    case stablehlo_reduce_window:
    case non_max_suppression_v4:
    case non_max_suppression_v5: return outputs * elements_of(node[0]);
    case topk_v2:
    case unique:
    case rfft2d: return kMostPasses * std::max(outputs, elements_of(node[0]));
    case floor_mod: return kMostDivisionSteps * outputs;
    default: break;
  }
  double inputs = 0;
  for (int i = 0; i < node.size(); ++i) inputs += node.has(i) ? elements_of(node[i]) : 0;
  return inputs;
}

}  // namespace

FoldBudget::FoldBudget(const Graph& graph, double& shared_work) : shared_work_(shared_work) {
  for (const Tensor& tensor : graph.tensors) {
    if (tensor.data && !tensor.data->empty()) allowance_ += kWorkPerStoredElement * elements_of(tensor);
  }
}

bool FoldBudget::spend_on(const ops::Operands& node) {
  const double work = std::max(ops::estimated_work(node), reads_of(node));
  if (work <= kFreeWork) return true;
  const double beyond = std::max(work - allowance_, 0.0);
  if (shared_work_ + beyond > kMostSharedWork) return false;
  shared_work_ += beyond;
  allowance_ -= work - beyond;
  return true;
}

}  // namespace deputy
