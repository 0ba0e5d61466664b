#include "deputy/ops/work.h"

#include <algorithm>

#include "deputy/ops/definition.h"

namespace deputy::ops {

int64_t multiply_adds(const Operands& node) {
  const Traits& traits = traits_of(node.node());
  return traits.is_recurrent ? 0 : traits.multiply_adds(node);
}

double estimated_work(const Operands& node) {
  auto work = static_cast<double>(traits_of(node.node()).multiply_adds(node));
  for (int i = 0; i < node.output_count(); ++i) work += static_cast<double>(node.output(i).shape.elements());
  return work;
}

int64_t terms_of(const Operands& node) {
  const Count terms = traits_of(node.node()).terms;
  return terms != nullptr ? std::max<int64_t>(terms(node), 2) : 1;
}

}  // namespace deputy::ops
