#include "deputy/runtime/host/partition.h"

#include <algorithm>
#include <set>

namespace deputy {
namespace {

void sort_unique(std::vector<int32_t>& tensors) {
  std::erase(tensors, kAbsent);
  std::ranges::sort(tensors);
  tensors.erase(std::unique(tensors.begin(), tensors.end()), tensors.end());
}

}  // namespace

void complete_boundary(const Graph& graph, Partition& partition) {
  for (const int node : partition.nodes) {
    for (const auto* operands : {&graph.nodes[node].inputs, &graph.nodes[node].outputs}) {
      for (const int tensor : *operands) {
        if (tensor == kAbsent) continue;
        if (const auto& blocks = graph.tensors[tensor].quantization.blocks)
          partition.inputs.insert(partition.inputs.end(), {blocks->scales, blocks->zero_points});
      }
    }
  }
  sort_unique(partition.inputs);
  sort_unique(partition.outputs);
}

DeputyPartition Partition::abi() const {
  return {sizeof(DeputyPartition), nodes.size(),   nodes.data(),  inputs.size(),
          inputs.data(),           outputs.size(), outputs.data()};
}

Partition partition_of(const Graph& graph, int node) {
  Partition partition{{node}, graph.nodes[node].inputs, graph.nodes[node].outputs};
  complete_boundary(graph, partition);
  return partition;
}

int file_node_of(const Graph& graph, int node) {
  while (node >= graph.first_inlined() && node < std::ssize(graph.nodes))
    node = graph.inlined[node - graph.first_inlined()].composite;
  return node;
}

std::vector<int32_t> file_nodes_of(const Graph& graph, std::span<const int32_t> nodes) {
  std::vector<int32_t> result;
  std::set<int32_t> composites;
  for (const int node : nodes) {
    const int own = file_node_of(graph, node);
    if (own == node || composites.insert(own).second) result.push_back(own);
  }
  return result;
}

std::string label_of(const Graph& graph, const Partition& partition) {
  if (partition.nodes.size() == 1) return graph.node_label(partition.nodes[0]);
  constexpr size_t kMostRanges = 6;
  std::vector<int32_t> nodes = file_nodes_of(graph, partition.nodes);
  if (nodes.size() == 1) return graph.node_label(nodes[0]);
  std::ranges::sort(nodes);
  std::vector<std::string> ranges;
  for (size_t first = 0, last = 0; first < nodes.size(); first = ++last) {
    if (ranges.size() == kMostRanges) return format("nodes {} and {} more", join(ranges), nodes.size() - first);
    while (last + 1 < nodes.size() && nodes[last + 1] == nodes[last] + 1) ++last;
    ranges.push_back(first == last ? format("{}", nodes[first]) : format("{}-{}", nodes[first], nodes[last]));
  }
  return "nodes " + join(ranges);
}

}  // namespace deputy
