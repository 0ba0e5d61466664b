// The nodes that stay float whatever their operator: those in the specs' lists, and those that count a loop's rounds.
#include <cctype>

#include "deputy/ops/control.h"
#include "deputy/quantize/choose/job.h"
#include "deputy/quantize/choose/rules.h"

namespace deputy::quantize {
namespace {

// "CONV_2D", which may also be written "conv_2d" or "tfl.conv_2d"; or a custom operator of the model's.
Result<std::string> operator_named(std::string name, const Model& model) {
  for (const Graph& graph : model.graphs) {
    if (std::ranges::any_of(graph.nodes, [&](const Node& node) { return node.op_name() == name; })) return name;
  }
  std::string builtin = name.substr(name.starts_with("tfl.") ? 4 : 0);
  for (char& c : builtin) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  for (int code = 0; !to_string(static_cast<OpCode>(code)).empty(); ++code) {
    if (to_string(static_cast<OpCode>(code)) == builtin) return builtin;
  }
  return Error("'{}' is not an operator", name);
}

// By the name of an output, or as "12", or "1:12" for another subgraph's.
Result<std::set<Place>> nodes_named(const std::set<std::string>& names, const Model& model) {
  std::set<Place> nodes;
  std::set<std::string> unused = names;
  for (int g = 0; g < std::ssize(model.graphs); ++g) {
    const Graph& graph = model.graphs[g];
    for (int n = 0; n < std::ssize(graph.nodes) && !names.empty(); ++n) {
      std::vector<std::string> aliases{format("{}:{}", g, n)};
      if (g == 0) aliases.push_back(std::to_string(n));
      for (const int output : graph.nodes[n].outputs) aliases.push_back(graph.tensors[output].name);
      for (const std::string& alias : aliases) {
        if (names.contains(alias)) nodes.insert({g, n});
        unused.erase(alias);
      }
    }
  }
  DEPUTY_REQUIRE(unused.empty(), "no node has the index or the output '{}'", *unused.begin());
  return nodes;
}

// The nodes that make a tensor's value, back to any layer with weights.
void exclude_writers(Job& job, const FloatGraph& graph, int tensor) {
  std::vector<int> pending{tensor};
  while (!pending.empty()) {
    const int t = pending.back();
    pending.pop_back();
    const int writer = graph.is_float(t) ? graph.writers[t] : kAbsent;
    if (writer == kAbsent || multiply_adds(graph, writer) > 0) continue;
    if (job.excluded.try_emplace({graph.index, writer}, "it decides when a loop ends").second)
      pending.insert(pending.end(), graph.node(writer).inputs.begin(), graph.node(writer).inputs.end());
  }
}

// A counter that rounds changes the number of rounds, and one that saturates never ends them.
void exclude_counters(Job& job, const FloatGraph& caller, const Node& loop) {
  const auto op = ops::decode<ops::While>(loop);
  const auto exists = [&](int graph) { return graph >= 0 && graph < std::ssize(job.source.graphs); };
  if (!op.ok() || !exists(op->condition) || !exists(op->body)) return;
  const FloatGraph& condition = job.source.graphs[op->condition];
  const FloatGraph& body = job.source.graphs[op->body];
  for (int n = 0; n < condition.node_count(); ++n)
    job.excluded.try_emplace({condition.index, n}, "it decides when a loop ends");
  for (size_t i = 0; i < std::min({loop.inputs.size(), condition.graph.inputs.size(), body.graph.outputs.size()});
       ++i) {
    if (condition.readers[condition.graph.inputs[i]].empty()) continue;
    exclude_writers(job, body, body.graph.outputs[i]);
    exclude_writers(job, caller, loop.inputs[i]);
  }
}

}  // namespace

Status find_excluded(Job& job) {
  const Specs& specs = job.specs;
  const Model& model = job.source.model;
  std::set<std::string, std::less<>> operators;
  for (const std::string& name : specs.ops_blocklist)
    operators.insert(DEPUTY_TRY(operator_named(name, model).within("ops_blocklist")));
  for (const auto& entry : specs.custom_map) DEPUTY_TRY(operator_named(entry.first, model).within("custom_map"));
  const std::set<Place> blocked = DEPUTY_TRY(nodes_named(specs.nodes_blocklist, model).within("nodes_blocklist"));
  const std::set<Place> only = DEPUTY_TRY(nodes_named(specs.only_nodes, model).within("only_nodes"));
  for (const FloatGraph& graph : job.source.graphs) {
    for (int n = 0; n < graph.node_count(); ++n) {
      const Place place{graph.index, n};
      if (operators.contains(graph.node(n).op_name())) job.excluded[place] = kBlockedOperator;
      if (blocked.contains(place)) job.excluded[place] = "it is in nodes_blocklist";
      if (!only.empty() && !only.contains(place)) job.excluded[place] = "it is not in only_nodes";
    }
  }
  for (const FloatGraph& graph : job.source.graphs) {
    for (const Node& node : graph.graph.nodes) {
      if (node.code == OpCode::while_ && specs.runs_propagation_passes()) exclude_counters(job, graph, node);
    }
  }
  return {};
}

}  // namespace deputy::quantize
