#include "deputy/ops/control.h"

namespace deputy::ops {
namespace {

using Callers = std::tuple<If, Case, While, CallOnce, Composite>;

}  // namespace

bool calls_subgraphs(const Node& node) {
  return std::apply([&](const auto&... ops) { return (ops.id.matches(node) || ...); }, Callers());
}

Result<std::vector<int32_t>> callees_of(const Node& node) {
  Result<std::vector<int32_t>> callees = std::vector<int32_t>();
  const auto ask = [&]<class Op>(const Op&) {
    if (!Op::id.matches(node)) return;
    const Result<Op> op = decode<Op>(node);
    callees = op.ok() ? Result<std::vector<int32_t>>(op->callees()) : op.error();
  };
  std::apply([&](const auto&... ops) { (ask(ops), ...); }, Callers());
  return callees;
}

}  // namespace deputy::ops
