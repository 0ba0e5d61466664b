#include "deputy/ops/traits.h"

#include <algorithm>

namespace deputy::ops::count {
namespace {

int64_t quotient(int64_t total, int64_t parts) { return total / std::max<int64_t>(parts, 1); }
int64_t last_length(const Tensor& tensor) { return tensor.shape.rank() > 0 ? tensor.shape.back() : 1; }

}  // namespace

int64_t product(int64_t a, int64_t b) {
  int64_t result = 0;
  return __builtin_mul_overflow(a, b, &result) ? INT64_MAX : result;
}

int64_t rows_times(const Tensor& rows, const Tensor& weights) {
  const Shape& shape = rows.shape;
  return shape.rank() == 0 ? 0 : product(shape.elements(0, shape.rank() - 1), weights.shape.elements());
}

int64_t inputs(const Operands& node) {
  int64_t elements = 0;
  for (int i = 0; i < node.size(); ++i) elements += node.has(i) ? node[i].shape.elements() : 0;
  return elements;
}

int64_t first_input(const Operands& node) { return node[0].shape.elements(); }
int64_t first_output(const Operands& node) { return node.output().shape.elements(); }
int64_t last_axis(const Operands& node) { return last_length(node[0]); }
int64_t operands(const Operands& node) { return node.size(); }
int64_t reduced(const Operands& node) { return quotient(first_input(node), first_output(node)); }
int64_t pixels(const Operands& node) { return quotient(first_input(node), node[0].shape[0] * last_axis(node)); }
int64_t all_pairs(const Operands& node) { return product(first_input(node), first_output(node)); }
int64_t filter_depth(const Operands& node) { return quotient(node[1].shape.elements(), last_length(node.output())); }
int64_t gathered_products(const Operands& node) { return rows_times(node.output(), node[1]); }

int64_t sorting(const Operands& node) {
  constexpr int64_t kMostPasses = 32;
  return kMostPasses * std::max(first_input(node), first_output(node));
}

int64_t recurrent_products(const Operands& node) {
  int64_t total = 0;
  for (int i = 1; i < node.size(); ++i) {
    if (node.has(i) && node[i].shape.rank() == 2 && !node[i].is_variable)
      total += std::min(rows_times(node[0], node[i]), INT64_MAX - total);
  }
  return total;
}

}  // namespace deputy::ops::count
