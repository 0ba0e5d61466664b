#include "deputy/runtime/plan/summary.h"

#include <algorithm>

namespace deputy {
namespace {

// An inlined composite is shown on the backend that has most of its nodes, with the reasons why any were passed over.
void summarize_composite(const Graph& graph, std::span<const std::pair<int, NodePlacement>> parts,
                         NodePlacement& composite) {
  std::map<std::string_view, int> counts;
  int most = 0;
  for (const auto& [node, part] : parts) {
    if (++counts[part.backend] > most) {
      most = counts[part.backend];
      composite.backend = part.backend;
    }
    for (const Refusal& refusal : part.declined) {
      const std::string reason = format("its {}: {}", graph.nodes[node].op_name(), refusal.reason);
      const auto told = std::ranges::find(composite.declined, refusal.backend, &Refusal::backend);
      if (told == composite.declined.end()) {
        composite.declined.push_back({refusal.backend, reason});
      } else if (told->reason.find(reason) == std::string::npos) {
        told->reason += "; " + reason;
      }
    }
  }
  const auto is_there = [&](const auto& part) { return part.second.backend == composite.backend; };
  composite.partition = std::ranges::find_if(parts, is_there)->second.partition;
}

}  // namespace

void summarize(const Planner& planner, std::span<const Step* const> steps, const Measurements& measurements,
               int file_tensors, Plan& report) {
  const Graph& graph = planner.overlay().graph();
  for (auto tensor = static_cast<int>(report.shapes.size()); tensor < file_tensors; ++tensor)
    report.shapes.push_back(planner.overlay().tensor(tensor).shape);
  const auto of_the_file = [&](std::vector<int32_t> tensors) {
    std::erase_if(tensors, [&](int tensor) { return tensor >= file_tensors; });
    return tensors;
  };

  report.nodes.assign(graph.first_inlined(), {.backend = std::string(kFoldedName)});
  report.partitions.clear();
  std::map<int32_t, std::vector<std::pair<int, NodePlacement>>> parts;  // by composite
  for (const Step* step : steps) {
    const Partition& partition = step->partition;
    for (size_t i = 0; i < partition.nodes.size(); ++i) {
      const int node = partition.nodes[i];
      NodePlacement& placement = node < graph.first_inlined()
                                     ? report.nodes[node]
                                     : parts[file_node_of(graph, node)].emplace_back(node, NodePlacement()).second;
      placement = {step->name, static_cast<int>(report.partitions.size()), step->declined[i]};
    }
    report.partitions.push_back({step->name, file_nodes_of(graph, partition.nodes), of_the_file(partition.inputs),
                                 of_the_file(partition.outputs), step->is_dynamic});
  }
  for (const auto& [composite, its_parts] : parts) {
    NodePlacement& placement = report.nodes[composite];
    placement.is_inlined = true;
    summarize_composite(graph, its_parts, placement);
    placement.declined_whole = planner.refusals_of_composites().at(composite);
  }

  report.measurements = measurements;
  for (Measurement& measurement : report.measurements.all) measurement.nodes = file_nodes_of(graph, measurement.nodes);
}

}  // namespace deputy
