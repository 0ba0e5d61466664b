#include "deputy/accuracy/private_formats.h"

namespace deputy::accuracy {
namespace {

constexpr double kFarOutside = 4;  // times the bound

bool would_mislead(const Judge& judge, const NodeByNode& apart, const NodeByNode::Mistake& mistake,
                   const Nodes& readers) {
  Values operands = std::move(apart.operands_of(readers)[mistake.run]);
  for (const auto& [tensor, value] : mistake.results) {
    if (operands.contains(tensor) && operands[tensor].shape == value.shape) operands[tensor] = value;
  }
  const Result<Values> misled = judge.run_oracle(readers, operands);
  return !misled.ok() || std::ranges::any_of(*misled, [&](const auto& result) {
    const auto& [tensor, value] = result;
    return compare(apart.results(mistake.run).at(tensor), value, judge.bound(tensor)).ratio > kFarOutside;
  });
}

}  // namespace

PrivateFormats PrivateFormats::suspect(const Graph& graph, const Judge& judge, const NodeByNode& apart,
                                       const Nodes& partition, const Values& results) {
  std::map<int32_t, Nodes> readers;  // by tensor
  for (const int node : partition) {
    for (const int tensor : partition_of(graph, node).inputs) readers[tensor].push_back(node);
  }
  PrivateFormats formats;
  for (const auto& [node, mistake] : apart.mistakes()) {
    const Values& own = apart.results(mistake.run);
    for (const auto& [tensor, value] : mistake.results) {
      if (!own.contains(tensor) || graph.tensors[tensor].is_variable) return {};
      if (judge.is_near(tensor, own.at(tensor), value)) continue;
      if (results.contains(tensor) || !would_mislead(judge, apart, mistake, readers[tensor])) return {};
      formats.users.emplace_back(readers[tensor]).push_back(node);
    }
  }
  return formats;
}

bool PrivateFormats::involve(int node) const {
  return std::ranges::any_of(users, [&](const Nodes& nodes) { return std::ranges::count(nodes, node) > 0; });
}

bool PrivateFormats::are_split_by(const Nodes& group) const {
  return std::ranges::any_of(users, [&](const Nodes& nodes) {
    const auto inside = std::ranges::count_if(nodes, [&](int node) { return std::ranges::count(group, node) > 0; });
    return inside > 0 && inside < std::ssize(nodes);
  });
}

}  // namespace deputy::accuracy
