#include "deputy/accuracy/groups.h"

#include <algorithm>
#include <set>
#include <unordered_map>

namespace deputy::accuracy {
namespace {

// This is more than two residual blocks, and errors grow so little over so few nodes that a fault stands out.
constexpr int kBlockDepth = 10;

// Trying a group without each of its nodes costs a compilation for each.
constexpr size_t kMostToTryEach = 12;

using Depths = std::unordered_map<int32_t, int>;  // by tensor

int depth_after(const Node& node, const Depths& depths) {
  int depth = 0;
  for (const int tensor : node.inputs) {
    if (const auto found = depths.find(tensor); found != depths.end()) depth = std::max(depth, found->second);
  }
  return depth + 1;
}

// Leaves out a node wherever a block is deep enough, but none of those in `kept`.
std::set<int32_t> find_cuts(const Graph& graph, const Nodes& group, int first_depth, const std::set<int32_t>& kept) {
  std::unordered_map<int32_t, int> reads_to_come;
  for (const int node : group) {
    for (const int tensor : graph.nodes[node].inputs) ++reads_to_come[tensor];
  }
  std::set<int32_t> cuts;
  Depths live;  // the tensors of the open blocks that a later node reads
  for (const int index : group) {
    const Node& node = graph.nodes[index];
    const int depth = depth_after(node, live), wanted = cuts.empty() ? first_depth : kBlockDepth;
    for (const int tensor : node.inputs) {
      if (--reads_to_come[tensor] == 0) live.erase(tensor);
    }
    if (!kept.contains(index) && depth >= (live.empty() ? wanted : wanted + kBlockDepth / 2)) {
      cuts.insert(index);
      continue;
    }
    for (const int tensor : node.outputs) {
      if (reads_to_come[tensor] > 0) live[tensor] = depth;
    }
  }
  return cuts;
}

// The least length from 1 to `most` that shows it, given that `most` does. Short ones, which are cheap, come first.
size_t least_length(size_t most, const std::function<bool(size_t)>& shows) {
  size_t too_short = 0;
  for (size_t length = 2; length < most; length *= 2) {
    (shows(length) ? most : too_short) = length;
  }
  while (too_short + 1 < most) {
    const size_t middle = (too_short + most) / 2;
    (shows(middle) ? most : too_short) = middle;
  }
  return most;
}

}  // namespace

Nodes ancestors(const Graph& graph, const Nodes& group, std::span<const int32_t> tensors) {
  std::set<int32_t> wanted(tensors.begin(), tensors.end());
  const auto is_wanted = [&](int tensor) { return wanted.contains(tensor); };
  const auto is_wanted_state = [&](int t) { return t != kAbsent && graph.tensors[t].is_variable && is_wanted(t); };
  Nodes found;
  for (auto index = group.rbegin(); index != group.rend(); ++index) {
    const Node& node = graph.nodes[*index];
    if (std::ranges::none_of(node.outputs, is_wanted) && std::ranges::none_of(node.inputs, is_wanted_state)) continue;
    wanted.insert(node.inputs.begin(), node.inputs.end());
    found.push_back(*index);
  }
  std::ranges::reverse(found);
  return found;
}

int depth_of(const Graph& graph, const Nodes& group) {
  Depths depths;
  int deepest = 0;
  for (const int node : group) {
    const int depth = depth_after(graph.nodes[node], depths);
    for (const int tensor : graph.nodes[node].outputs) depths[tensor] = depth;
    deepest = std::max(deepest, depth);
  }
  return deepest;
}

std::array<Nodes, 2> blocks_of(const Graph& graph, const Nodes& group) {
  if (depth_of(graph, group) <= kBlockDepth) return {};
  const std::set<int32_t> first = find_cuts(graph, group, kBlockDepth, {});
  std::set<int32_t> beside_first;
  for (size_t i = 0; i < group.size(); ++i) {
    if (!first.contains(group[i])) continue;
    beside_first.insert({group[i > 0 ? i - 1 : 0], group[i], group[std::min(i + 1, group.size() - 1)]});
  }
  const std::set<int32_t> second = find_cuts(graph, group, kBlockDepth / 2, beside_first);
  std::array<Nodes, 2> copies{group, group};
  std::erase_if(copies[0], [&](int node) { return first.contains(node); });
  std::erase_if(copies[1], [&](int node) { return second.contains(node); });
  return copies;
}

Nodes bisect(const Nodes& group, const std::function<bool(const Nodes&)>& shows) {
  const auto end = group.begin() + least_length(group.size(), [&](size_t length) {
                     return shows({group.begin(), group.begin() + length});
                   });
  Nodes part(end - least_length(end - group.begin(), [&](size_t length) { return shows({end - length, end}); }), end);
  for (size_t i = 1; part.size() <= kMostToTryEach && i + 1 < part.size();) {
    Nodes without = part;
    without.erase(without.begin() + i);
    if (shows(without)) {
      part = std::move(without);
    } else {
      ++i;
    }
  }
  return part;
}

}  // namespace deputy::accuracy
