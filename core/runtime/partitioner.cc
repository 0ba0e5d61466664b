#include "deputy/runtime/partitioner.h"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>
#include <utility>

#include "deputy/ops/control.h"

namespace deputy {
namespace {

void sort_unique(std::vector<int32_t>& tensors) {
  std::erase(tensors, kAbsent);
  std::ranges::sort(tensors);
  tensors.erase(std::unique(tensors.begin(), tensors.end()), tensors.end());
}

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

}  // namespace

DeputyPartition Partition::abi() const {
  return {sizeof(DeputyPartition), nodes.size(),   nodes.data(),  inputs.size(),
          inputs.data(),           outputs.size(), outputs.data()};
}

Partition partition_of(const Graph& graph, int node) {
  Partition partition{{node}, graph.nodes[node].inputs, graph.nodes[node].outputs};
  complete_boundary(graph, partition);
  return partition;
}

std::string label_of(const Graph& graph, const Partition& partition) {
  if (partition.nodes.size() == 1) return graph.node_label(partition.nodes[0]);
  constexpr size_t kMostRanges = 6;
  std::vector<int32_t> nodes = partition.nodes;
  std::ranges::sort(nodes);
  std::vector<std::string> ranges;
  for (size_t first = 0, last = 0; first < nodes.size(); first = ++last) {
    if (ranges.size() == kMostRanges) return format("nodes {} and {} more", join(ranges), nodes.size() - first);
    while (last + 1 < nodes.size() && nodes[last + 1] == nodes[last] + 1) ++last;
    ranges.push_back(first == last ? format("{}", nodes[first]) : format("{}-{}", nodes[first], nodes[last]));
  }
  return "nodes " + join(ranges);
}

Partitioner::Partitioner(const Graph& graph, std::span<const int32_t> nodes)
    : graph_(graph), reads_(graph.tensors.size()) {
  for (const int node : nodes) {
    for (const int tensor : graph.nodes[node].inputs) {
      if (tensor != kAbsent) ++reads_[tensor];
    }
  }
  for (const int tensor : graph.outputs) ++reads_[tensor];
}

bool Partitioner::has_side_effects(const Partition& unit) const {
  const auto is_state = [&](int t) {
    return graph_.tensors[t].is_variable || graph_.tensors[t].type == ElementType::resource;
  };
  const auto calls_a_subgraph = [&](int node) { return ops::calls_subgraphs(graph_.nodes[node]); };
  return std::ranges::any_of(unit.inputs, is_state) || std::ranges::any_of(unit.outputs, is_state) ||
         std::ranges::any_of(unit.nodes, calls_a_subgraph);
}

std::vector<std::vector<int>> Partitioner::sweep(std::span<const Partition> units, std::span<const int> groups) const {
  std::vector<std::vector<int>> followers(units.size());
  std::vector<int> waiting_for(units.size());
  const auto order = [&](int before, int after) {
    if (before < 0) return;
    followers[before].push_back(after);
    ++waiting_for[after];
  };
  std::vector<int> writer(graph_.tensors.size(), -1);
  int last_with_effects = -1;
  for (int unit = 0; unit < std::ssize(units); ++unit) {
    for (const int tensor : units[unit].inputs) order(writer[tensor], unit);
    for (const int tensor : units[unit].outputs) writer[tensor] = unit;
    if (has_side_effects(units[unit])) order(std::exchange(last_with_effects, unit), unit);
  }

  std::set<int> ready;
  std::map<int, std::set<int>> ready_in_group;
  const auto make_ready = [&](int unit) {
    ready.insert(unit);
    ready_in_group[groups[unit]].insert(unit);
  };
  for (int unit = 0; unit < std::ssize(units); ++unit) {
    if (waiting_for[unit] == 0) make_ready(unit);
  }

  std::vector<std::vector<int>> runs;
  while (!ready.empty()) {
    std::vector<int>& run = runs.emplace_back();
    for (std::set<int>& joining = ready_in_group[groups[*ready.begin()]]; !joining.empty();) {
      const int unit = run.emplace_back(joining.extract(joining.begin()).value());
      ready.erase(unit);
      for (const int follower : followers[unit]) {
        if (--waiting_for[follower] == 0) make_ready(follower);
      }
    }
  }
  return runs;
}

Partition Partitioner::merge(std::vector<int32_t> nodes) const {
  Partition partition{std::move(nodes)};
  std::unordered_map<int, int> reads_outside;  // of the tensors written inside
  for (const int node : partition.nodes) {
    for (const int tensor : graph_.nodes[node].inputs) {
      if (const auto inside = reads_outside.find(tensor); inside != reads_outside.end()) {
        --inside->second;
      } else {
        partition.inputs.push_back(tensor);
      }
    }
    for (const int tensor : graph_.nodes[node].outputs) reads_outside[tensor] = reads_[tensor];
  }
  for (const auto& [tensor, reads] : reads_outside) {
    if (reads > 0) partition.outputs.push_back(tensor);
  }
  complete_boundary(graph_, partition);
  return partition;
}

}  // namespace deputy
