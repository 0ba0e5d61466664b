#include "deputy/conformance/diff/recording.h"

#include <algorithm>
#include <set>

#include "deputy/data/feed.h"
#include "deputy/data/signature.h"
#include "deputy/ops/definition.h"

namespace deputy::conformance {
namespace {

struct SubgraphsThatRan final : Observer {
  void begin(int graph, const PartitionSummary&) override { graphs.insert(graph); }
  void end(int, const PartitionSummary&, std::span<const ProfileSpan>, bool) override {}

  std::set<int> graphs;
};

bool refers_to_a_subgraph(const Node& node) {
  return std::ranges::any_of(node.attributes.fields, [](const Attribute& field) {
    return field.name.find("subgraph_ind") != std::string::npos;
  });
}

// Copies nodes and their tensors into a graph that has nothing else.
class SubmodelBuilder {
 public:
  SubmodelBuilder(const Graph& whole, const std::vector<data::Array>& values, const std::vector<std::string>& backends,
                  Model& model)
      : whole_(whole), values_(values), backends_(backends), model_(model), writers_(whole.tensors.size(), -1) {
    for (int node = 0; node < std::ssize(whole.nodes); ++node) {
      for (const int tensor : whole.nodes[node].outputs) writers_[tensor] = node;
    }
  }

  Status add_node(int index) {
    Node node = whole_.nodes[index];
    node.debug_metadata = -1;
    for (int32_t& tensor : node.inputs) tensor = DEPUTY_TRY(operand(tensor));
    for (auto* list : {&node.outputs, &node.intermediates}) {
      for (int32_t& tensor : *list) tensor = DEPUTY_TRY(copy(tensor));
    }
    graph.nodes.push_back(std::move(node));
    return {};
  }

  int index_of(int tensor) const { return indices_.at(tensor); }

  Graph graph;
  Arrays inputs;
  bool was_resized = false;  // the file's shapes are then kept, so that the submodel is resized too

 private:
  Result<int> copy(int tensor) {
    if (indices_.contains(tensor)) return indices_[tensor];
    Tensor result = whole_.tensors[tensor];
    if (auto& blocks = result.quantization.blocks) {
      blocks->scales = DEPUTY_TRY(operand(blocks->scales));
      blocks->zero_points = DEPUTY_TRY(operand(blocks->zero_points));
    }
    graph.tensors.push_back(std::move(result));
    return indices_[tensor] = static_cast<int>(graph.tensors.size()) - 1;
  }

  // Stored weights keep the node that expands them, since a backend may read the compact form.
  bool expands_weights(int node) const {
    const Node& source = whole_.nodes[node];
    if (source.code != OpCode::dequantize && source.code != OpCode::densify) return false;
    const int writer = writers_[source.inputs[0]];
    return writer < 0 || (source.code == OpCode::dequantize && whole_.nodes[writer].code == OpCode::densify &&
                          expands_weights(writer));
  }

  Result<int> operand(int tensor) {
    if (tensor == kAbsent || indices_.contains(tensor)) return tensor == kAbsent ? kAbsent : indices_[tensor];
    const int writer = writers_[tensor];
    const bool is_folded = writer >= 0 && backends_[writer] == kFoldedName;
    if (is_folded && expands_weights(writer)) {
      DEPUTY_TRY(add_node(writer));
      return indices_[tensor];
    }
    const int index = DEPUTY_TRY(copy(tensor));
    Tensor& copied = graph.tensors[index];
    const data::Array& value = values_[tensor];
    if (is_folded) {
      copied.shape = value.shape;
      copied.signature.clear();
      copied.data = DEPUTY_TRY(model_.keep(value.bytes));
    } else if (std::ranges::count(whole_.inputs, tensor) > 0 || (writer >= 0 && !copied.is_variable)) {
      copied.data.reset();
      if (!was_resized || copied.shape.rank() != value.shape.rank()) copied.shape = value.shape;
      graph.inputs.push_back(index);
      inputs.push_back(value);
    }
    return index;
  }

  const Graph& whole_;
  const std::vector<data::Array>& values_;
  const std::vector<std::string>& backends_;
  Model& model_;
  std::vector<int> writers_;
  std::map<int, int> indices_;
};

}  // namespace

Status Recording::try_shapes(const Registry& registry, std::shared_ptr<const Model> model, const Signature* signature,
                             const std::vector<Shape>& shapes) {
  const auto oracle =
      DEPUTY_TRY(create_interpreter(std::move(model), {.backends = "reference", .reuse_memory = false}, registry));
  Runner runner = DEPUTY_TRY(data::runner_for(*oracle, signature));
  return data::allocate_for(runner, shapes);
}

Result<Recording> Recording::make(const Registry& registry, std::shared_ptr<const Model> model,
                                  const Signature* signature, const Arrays& inputs) {
  SubgraphsThatRan observer;
  observer.graphs.insert(data::graph_of(signature));
  const auto oracle = DEPUTY_TRY(
      create_interpreter(model, {.backends = "reference", .reuse_memory = false, .observer = &observer}, registry));
  Runner entry = DEPUTY_TRY(data::runner_for(*oracle, signature));
  DEPUTY_TRY(invoke_on(entry, inputs));
  Recording recording;
  recording.model_ = std::move(model);
  for (const int graph : observer.graphs) {
    const Runner runner = oracle->subgraph_runner(graph);
    if (!runner.is_allocated()) continue;
    Run& run = recording.runs_[graph];
    for (const NodePlacement& node : runner.plan().nodes) run.backends.push_back(node.backend);
    for (int tensor = 0; tensor < std::ssize(runner.graph().tensors); ++tensor) {
      const TensorView view = runner.tensor(tensor);
      const bool is_stored = view.info->data && std::ranges::count(runner.graph().inputs, tensor) == 0;
      const std::span<std::byte> bytes = is_stored ? std::span<std::byte>() : view.bytes;
      run.values.push_back({view.info->type, view.shape, {bytes.begin(), bytes.end()}});
    }
  }
  return recording;
}

std::vector<int32_t> Recording::comparable_nodes(int index) const {
  std::vector<int32_t> nodes;
  const auto run = runs_.find(index);
  const Graph& graph = model_->graphs[index];
  const auto is_plain = [&](int tensor) { return tensor == kAbsent || bit_width(graph.tensors[tensor].type) > 0; };
  for (int n = 0; run != runs_.end() && n < std::ssize(graph.nodes); ++n) {
    const Node& node = graph.nodes[n];
    const std::string& backend = run->second.backends[n];
    if (backend == kFoldedName || backend == kUserKernelName ||
        (backend == kRuntimeName && node.code != OpCode::stablehlo_composite))
      continue;
    const bool is_random = ops::traits_of(node).is_random;
    if (!is_random && std::ranges::all_of(node.inputs, is_plain) && std::ranges::all_of(node.outputs, is_plain))
      nodes.push_back(n);
  }
  return nodes;
}

Result<Submodel> Recording::extract(int index, const std::vector<int32_t>& nodes) const {
  const Graph& whole = model_->graphs[index];
  const Run& run = runs_.at(index);
  Model model{.description = format("cut from subgraph {}: nodes {}", index, join(nodes)),
              .file = model_->file,
              .buffers = model_->buffers};
  SubmodelBuilder builder(whole, run.values, run.backends, model);
  builder.was_resized =
      std::ranges::any_of(whole.inputs, [&](int t) { return run.values[t].shape != whole.tensors[t].shape; });
  for (const int node : nodes) DEPUTY_TRY(builder.add_node(node));

  std::set<int32_t> read_inside, read_outside(whole.outputs.begin(), whole.outputs.end());
  for (int node = 0; node < std::ssize(whole.nodes); ++node) {
    (std::ranges::binary_search(nodes, node) ? read_inside : read_outside)
        .insert(whole.nodes[node].inputs.begin(), whole.nodes[node].inputs.end());
  }
  Submodel submodel{.inputs = std::move(builder.inputs),
                    .has_state = std::ranges::any_of(builder.graph.tensors, &Tensor::is_variable)};
  for (const int node : nodes) {
    for (const int tensor : whole.nodes[node].outputs) {
      if (read_inside.contains(tensor) && !read_outside.contains(tensor)) continue;
      builder.graph.outputs.push_back(builder.index_of(tensor));
      submodel.outputs.push_back(run.values[tensor]);
    }
  }
  model.graphs =
      std::ranges::any_of(builder.graph.nodes, refers_to_a_subgraph) ? model_->graphs : std::vector<Graph>(1);
  model.graphs[0] = std::move(builder.graph);
  submodel.model = std::make_shared<Model>(std::move(model));
  return submodel;
}

}  // namespace deputy::conformance
