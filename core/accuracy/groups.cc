#include "deputy/accuracy/groups.h"

#include <algorithm>
#include <map>

namespace deputy::accuracy {
namespace {

// Fusions seldom span more, and errors grow so little over so few that a fault stands out.
constexpr size_t kNeighbourhood = 4;

}  // namespace

std::vector<Nodes> neighbourhoods(const Graph& graph, const Nodes& partition) {
  std::map<int32_t, int32_t> writers;
  std::vector<Nodes> groups;
  for (const int last : partition) {
    Nodes nodes{last};
    for (size_t next = 0; next < nodes.size(); ++next) {
      for (const int tensor : graph.nodes[nodes[next]].inputs) {
        const auto writer = writers.find(tensor);
        if (writer != writers.end() && nodes.size() < kNeighbourhood && std::ranges::count(nodes, writer->second) == 0)
          nodes.push_back(writer->second);
      }
    }
    for (const int tensor : graph.nodes[last].outputs) writers[tensor] = last;
    std::ranges::sort(nodes);
    if (nodes.size() > 1 && nodes.size() < partition.size()) groups.push_back(std::move(nodes));
  }
  return groups;
}

std::vector<Nodes> without_runs(const Nodes& group, size_t length) {
  std::vector<Nodes> smaller;
  for (size_t first = 0; first < group.size(); first += length) {
    Nodes& nodes = smaller.emplace_back(group);
    nodes.erase(nodes.begin() + first, nodes.begin() + std::min(first + length, nodes.size()));
  }
  return smaller;
}

}  // namespace deputy::accuracy
