// A small model gets a line for each node. A large one gets its nodes in runs and its refusals in groups.
#include <algorithm>

#include "deputy/report/reports.h"
#include "deputy/report/text/table.h"
#include "deputy/report/text/words.h"

namespace deputy::report {
namespace {

constexpr size_t kMostNodes = 32;
constexpr size_t kMostRows = 20;  // in each table of a large model

std::vector<std::string> op_names(const Graph& graph, const std::vector<int32_t>& nodes) {
  std::vector<std::string> names;
  names.reserve(nodes.size());
  for (const int32_t node : nodes) names.emplace_back(graph.nodes[node].op_name());
  return names;
}

// Nodes that have something in common, in the order in which each thing first appeared.
struct Group {
  std::string backend;
  std::string reason;
  std::vector<int32_t> nodes;
};

void add_to_group(std::vector<Group>& groups, const std::string& backend, const std::string& reason, int32_t node) {
  const auto is_same = [&](const Group& group) { return group.backend == backend && group.reason == reason; };
  auto group = std::ranges::find_if(groups, is_same);
  if (group == groups.end()) group = groups.insert(group, {backend, reason});
  group->nodes.push_back(node);
}

std::string left_out(size_t rows) {
  return rows > kMostRows ? line("  ... and {} more; --all shows every node", rows - kMostRows) : "";
}

std::string node_table(const Graph& graph, const Plan& plan) {
  Table table({">node", "operator", "output", "backend", ">partition", "declined by"});
  for (size_t index = 0; index < plan.nodes.size(); ++index) {
    const Node& node = graph.nodes[index];
    const NodePlacement& placement = plan.nodes[index];
    const bool folded = placement.partition < 0;
    std::vector<std::string> cells = {format("{}", index),
                                      format("{}{}", node.op_name(), placement.is_inlined ? " (inlined)" : ""), "",
                                      placement.backend, folded ? "" : format("{}", placement.partition)};
    if (!node.outputs.empty()) {
      const bool dynamic = !folded && plan.partitions[placement.partition].dynamic;
      cells[2] = format("{}{}", graph.tensors[node.outputs[0]].type,
                        dynamic ? "[?]" : to_string(plan.shapes[node.outputs[0]]));
    }
    if (placement.declined.empty()) table.add(cells);
    for (const Refusal& refusal : placement.declined) {
      cells.push_back(format("{}: {}", refusal.backend, refusal.reason));
      table.add(cells);
      cells.assign(cells.size() - 1, "");
    }
  }
  return table.render();
}

// Successive partitions of one backend share a line, as `reference` makes one of each node.
std::string partition_table(const Graph& graph, const Plan& plan) {
  const std::vector<PartitionSummary>& partitions = plan.partitions;
  Table table({"partitions", "backend", "nodes", "operators"});
  size_t rows = 0;
  for (size_t next = 0; next < partitions.size(); ++rows) {
    const std::string& backend = partitions[next].backend;
    std::vector<int32_t> indices;
    std::vector<int32_t> nodes;
    for (; next < partitions.size() && partitions[next].backend == backend; ++next) {
      indices.push_back(static_cast<int32_t>(next));
      nodes.insert(nodes.end(), partitions[next].nodes.begin(), partitions[next].nodes.end());
    }
    if (rows >= kMostRows) continue;
    table.add({index_ranges(indices), backend, index_ranges(nodes, 3), tally(op_names(graph, nodes), 3)});
  }
  return table.render() + left_out(rows);
}

std::string refusal_table(const Graph& graph, const Plan& plan) {
  std::vector<Group> groups;
  for (int32_t node = 0; node < std::ssize(plan.nodes); ++node) {
    for (const Refusal& refusal : plan.nodes[node].declined) {
      add_to_group(groups, refusal.backend, refusal.reason, node);
    }
  }
  if (groups.empty()) return {};
  std::ranges::stable_sort(groups, std::greater(), [](const Group& group) { return group.nodes.size(); });
  Table table({"declined by", "nodes", "operators", "reason"});
  for (const Group& group : std::span(groups).first(std::min(groups.size(), kMostRows))) {
    const std::string ops = tally(op_names(graph, group.nodes), 1);
    table.add({group.backend, index_ranges(group.nodes, 2), ops, group.reason});
  }
  return '\n' + table.render() + left_out(groups.size());
}

std::string backend_table(const Graph& graph, const Plan& plan) {
  std::vector<Group> groups;
  for (int32_t node = 0; node < std::ssize(plan.nodes); ++node)
    add_to_group(groups, plan.nodes[node].backend, "", node);
  std::stable_partition(groups.begin(), groups.end(), [](const Group& group) { return group.backend != kFoldedName; });
  Table table({"backend", ">nodes", ">partitions", "operators"});
  for (const Group& group : groups) {
    const auto partitions = std::ranges::count(plan.partitions, group.backend, &PartitionSummary::backend);
    table.add({group.backend, format("{}", group.nodes.size()), partitions > 0 ? format("{}", partitions) : "-",
               tally(op_names(graph, group.nodes))});
  }
  return table.render();
}

std::string measurement_table(const Measurements& measurements, bool in_full) {
  if (measurements.all.empty()) return {};
  std::vector<deputy::Measurement> all = measurements.all;
  std::ranges::stable_sort(all, std::greater(), &deputy::Measurement::kept);
  Table table({"timed", "nodes", ">takes", ">" + measurements.baseline + " takes", "kept"});
  for (const deputy::Measurement& each : std::span(all).first(in_full ? all.size() : std::min(all.size(), kMostRows)))
    table.add({each.backend, index_ranges(each.nodes, 3), duration(each.ns), duration(each.baseline_ns),
               each.kept ? "yes" : "no"});
  return '\n' + table.render() + (in_full ? "" : left_out(all.size())) +
         (measurements.are_cached ? line("  These times are from the cache; auto:cache=off takes them anew.") : "");
}

std::string copy_table(const Graph& graph, const Plan& plan, bool in_full) {
  if (plan.copies.empty()) return {};
  Table table({"copied", ">size", "because"});
  for (const BufferCopy& copy :
       std::span(plan.copies).first(in_full ? plan.copies.size() : std::min(plan.copies.size(), kMostRows)))
    table.add({graph.tensor_label(copy.tensor), copy.size > 0 ? memory(static_cast<int64_t>(copy.size)) : "",
               std::string(copy.reason)});
  return '\n' + table.render() + (in_full ? "" : left_out(plan.copies.size()));
}

std::string plan_text(const std::string& title, const Graph& graph, const Plan& plan, bool in_full) {
  std::string text = line("{}: {} in {}, with an arena of {}", title, count_of(plan.nodes.size(), "node"),
                          count_of(plan.partitions.size(), "partition"), memory(static_cast<int64_t>(plan.arena_size)));
  if (plan.nodes.empty()) return text;
  const bool brief = !in_full && plan.nodes.size() > kMostNodes;
  text += '\n' + (brief ? partition_table(graph, plan) + refusal_table(graph, plan) : node_table(graph, plan));
  return text + copy_table(graph, plan, in_full) + measurement_table(plan.measurements, in_full) + '\n' +
         backend_table(graph, plan);
}

}  // namespace

std::string to_text(const PlanReport& report) {
  const Interpreter& interpreter = report.interpreter;
  std::string text = signature_line(data::coverage_of(interpreter.model(), report.signature));
  text += plan_text(report.model_path, report.runner.graph(), report.runner.plan(), report.in_full);
  for (int index = 0; index < std::ssize(interpreter.model().graphs); ++index) {
    if (index == report.runner.graph_index()) continue;
    const Graph& graph = interpreter.model().graphs[index];
    if (const Plan* plan = interpreter.subgraph_plan(index)) {
      text += '\n' + plan_text(format("subgraph {} ('{}')", index, graph.name), graph, *plan, report.in_full);
    }
  }
  if (interpreter.arena_size() == report.runner.plan().arena_size) return text;
  return text + '\n' + line("All arenas together take {}.", memory(static_cast<int64_t>(interpreter.arena_size())));
}

}  // namespace deputy::report
