#include "deputy/conformance/diff/recording.h"

#include <algorithm>
#include <set>

#include "deputy/data/feed.h"
#include "deputy/data/signature.h"
#include "deputy/ops/definition.h"

namespace deputy::conformance {
namespace {

struct SubgraphsThatRan final : Observer {
  void begin(int graph, const PartitionSummary&) override {
    graphs.insert(graph);
    ++steps;
  }
  void end(int, const PartitionSummary&, std::span<const ProfileSpan>, bool) override {}

  std::set<int> graphs;
  int64_t steps = 0;
};

data::Array value_in(const Runner& runner, int tensor) {
  const TensorView view = runner.tensor(tensor);
  return {view.info->type, view.shape, {view.bytes.begin(), view.bytes.end()}};
}

bool is_comparable(const Graph& graph, const Node& node, const std::string& backend) {
  if (backend == kFoldedName || backend == kUserKernelName) return false;
  if (backend == kRuntimeName && node.code != OpCode::stablehlo_composite) return false;
  const auto is_plain = [&](int tensor) { return tensor == kAbsent || bit_width(graph.tensors[tensor].type) > 0; };
  return !ops::traits_of(node).is_random && std::ranges::all_of(node.inputs, is_plain) &&
         std::ranges::all_of(node.outputs, is_plain);
}

RecordedGraph record_graph(const Graph& graph, const Runner& runner) {
  RecordedGraph recorded{.graph = &graph,
                         .tensors = graph.tensors,
                         .writers = std::vector<int32_t>(graph.tensors.size(), -1),
                         .reads = std::vector<int>(graph.tensors.size())};
  for (int index = 0; index < std::ssize(graph.nodes); ++index) {
    const Node& node = graph.nodes[index];
    const std::string& backend = runner.plan().nodes[index].backend;
    recorded.is_folded.push_back(backend == kFoldedName);
    if (is_comparable(graph, node, backend)) recorded.comparable.push_back(index);
    for (const int tensor : node.outputs) recorded.writers[tensor] = index;
    for (const int tensor : node.inputs) {
      if (tensor != kAbsent) ++recorded.reads[tensor];
    }
  }
  for (const int tensor : graph.outputs) ++recorded.reads[tensor];
  const std::set<int32_t> inputs(graph.inputs.begin(), graph.inputs.end());
  for (int tensor = 0; tensor < std::ssize(graph.tensors); ++tensor) {
    Tensor& details = recorded.tensors[tensor];
    if (inputs.contains(tensor)) {
      details.data.reset();
    } else if (recorded.writers[tensor] < 0 && !details.is_variable) {
      continue;
    }
    details.shape = (recorded.values[tensor] = value_in(runner, tensor)).shape;
  }
  return recorded;
}

}  // namespace

bool RecordedGraph::is_constant(int tensor) const {
  return writers[tensor] >= 0 ? is_folded[writers[tensor]] : !values.contains(tensor);
}

Values RecordedGraph::operands_of(const accuracy::Nodes& nodes) const {
  Values operands;
  std::set<int32_t> written;
  for (const int node : nodes) {
    for (const int tensor : partition_of(*graph, node).inputs) {
      if (!written.contains(tensor) && !is_constant(tensor)) operands[tensor] = values.at(tensor);
    }
    written.insert(graph->nodes[node].outputs.begin(), graph->nodes[node].outputs.end());
  }
  return operands;
}

std::optional<Values> RecordedGraph::results_for(int node, const Values& operands) const {
  for (const auto& [tensor, value] : operands) {
    if (tensors[tensor].is_variable || value != values.at(tensor)) return std::nullopt;
  }
  Values results;
  for (const int tensor : graph->nodes[node].outputs) {
    if (reads[tensor] == 0) return std::nullopt;  // the oracle has kept no value that nothing reads
    results[tensor] = values.at(tensor);
  }
  return results;
}

Status try_recording(const Registry& registry, std::shared_ptr<const Model> model, const Signature* signature,
                     const std::vector<Shape>& shapes) {
  const auto oracle =
      DEPUTY_TRY(create_interpreter(std::move(model), {.backends = "reference", .reuse_memory = false}, registry));
  Runner runner = DEPUTY_TRY(data::runner_for(*oracle, signature));
  const Status status = data::allocate_for(runner, shapes).within("the reference backend");
  if (status.ok() || status.error().code() != ErrorCode::unresolved_op) return status;
  return Error("{}. To check a compiled model, give the one that it was made from with --original",
               status.error().message());
}

Result<Recording> record(const Registry& registry, const std::shared_ptr<const Model>& model,
                         const Signature* signature, const Invokes& invokes) {
  SubgraphsThatRan observer;
  const auto oracle = DEPUTY_TRY(
      create_interpreter(model, {.backends = "reference", .reuse_memory = false, .observer = &observer}, registry));
  Runner entry = DEPUTY_TRY(data::runner_for(*oracle, signature));
  Recording recording;
  Values state;
  for (const Arrays& inputs : invokes) {
    std::vector<Shape> shapes;
    for (const data::Array& input : inputs) shapes.push_back(input.shape);
    DEPUTY_TRY(data::allocate_for(entry, shapes));
    for (int tensor = 0; tensor < std::ssize(entry.graph().tensors); ++tensor) {
      if (entry.graph().tensors[tensor].is_variable) state[tensor] = value_in(entry, tensor);
    }
    observer.graphs = {entry.graph_index()};
    recording.outputs = DEPUTY_TRY(invoke_on(entry, inputs));
  }
  recording.steps = observer.steps;
  for (int i = 0; i < entry.output_count(); ++i) recording.output_tensors.push_back(entry.output_tensor(i));
  for (const int graph : observer.graphs) {
    const Runner runner = oracle->subgraph_runner(graph);
    if (runner.is_allocated()) recording.graphs[graph] = record_graph(model->graphs[graph], runner);
  }
  for (auto& [tensor, value] : state) recording.graphs.at(entry.graph_index()).values[tensor] = std::move(value);
  return recording;
}

}  // namespace deputy::conformance
