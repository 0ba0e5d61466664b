#include "deputy/runtime/plan/partitioner.h"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>
#include <utility>

#include "deputy/ops/control.h"

namespace deputy {

Partitioner::Partitioner(const Graph& graph, std::span<const int32_t> nodes, std::span<const int32_t> results)
    : graph_(graph), reads_(graph.tensors.size()) {
  for (const int node : nodes) {
    for (const int tensor : graph.nodes[node].inputs) {
      if (tensor != kAbsent) ++reads_[tensor];
    }
  }
  for (const int tensor : results) ++reads_[tensor];
}

Partitioner Partitioner::exposing(std::span<const int32_t> tensors) const {
  Partitioner copy = *this;
  for (const int tensor : tensors) ++copy.reads_[tensor];
  return copy;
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
