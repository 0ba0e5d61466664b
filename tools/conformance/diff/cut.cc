#include "deputy/conformance/diff/cut.h"

#include <algorithm>

#include "deputy/data/feed.h"

namespace deputy::conformance {
namespace {

bool refers_to_a_subgraph(const Node& node) {
  return std::ranges::any_of(node.attributes.fields, [](const Attribute& field) {
    return field.name.find("subgraph_ind") != std::string::npos;
  });
}

// Copies nodes and their tensors into a graph that has nothing else.
class CutBuilder {
 public:
  CutBuilder(const RecordedGraph& recorded, InputShapes shapes, Model& model, Cut& cut)
      : recorded_(recorded), whole_(*recorded.graph), shapes_(shapes), model_(model), cut_(cut) {}

  Status add_node(int index) {
    Node node = whole_.nodes[index];
    node.debug_metadata = -1;
    for (int32_t& tensor : node.inputs) tensor = DEPUTY_TRY(operand(tensor));
    for (auto* list : {&node.outputs, &node.intermediates}) {
      for (int32_t& tensor : *list) tensor = DEPUTY_TRY(copy(tensor));
    }
    graph.nodes.push_back(std::move(node));
    cut_.nodes.push_back(index);
    return {};
  }

  int index_of(int tensor) const { return indices_.at(tensor); }

  Graph graph;

 private:
  Result<int> copy(int tensor) {
    if (indices_.contains(tensor)) return indices_[tensor];
    Tensor result = recorded_.tensors[tensor];
    const Shape& declared = whole_.tensors[tensor].shape;
    if (shapes_ == InputShapes::of_file && declared.rank() == result.shape.rank()) result.shape = declared;
    if (auto& blocks = result.quantization.blocks) {
      blocks->scales = DEPUTY_TRY(operand(blocks->scales));
      blocks->zero_points = DEPUTY_TRY(operand(blocks->zero_points));
    }
    if (result.shape != declared) result.signature.clear();
    graph.tensors.push_back(std::move(result));
    cut_.tensors.push_back(tensor);
    return indices_[tensor] = static_cast<int>(graph.tensors.size()) - 1;
  }

  // A backend may read the compact form of its weights.
  bool expands_weights(int node) const {
    const Node& source = whole_.nodes[node];
    if (source.code != OpCode::dequantize && source.code != OpCode::densify) return false;
    const int writer = recorded_.writers[source.inputs[0]];
    return writer < 0 || (source.code == OpCode::dequantize && whole_.nodes[writer].code == OpCode::densify &&
                          expands_weights(writer));
  }

  Result<int> operand(int tensor) {
    if (tensor == kAbsent || indices_.contains(tensor)) return tensor == kAbsent ? kAbsent : indices_[tensor];
    const int writer = recorded_.writers[tensor];
    const bool is_folded = writer >= 0 && recorded_.is_folded[writer];
    if (is_folded && expands_weights(writer)) {
      DEPUTY_TRY(add_node(writer));
      return indices_[tensor];
    }
    const int index = DEPUTY_TRY(copy(tensor));
    Tensor& copied = graph.tensors[index];
    if (is_folded) {
      copied.shape = recorded_.tensors[tensor].shape;
      copied.signature.clear();
      copied.data = DEPUTY_TRY(model_.keep(recorded_.values.at(tensor).bytes));
    } else if (!recorded_.is_constant(tensor) && !copied.is_variable) {
      graph.inputs.push_back(index);
    }
    return index;
  }

  const RecordedGraph& recorded_;
  const Graph& whole_;
  InputShapes shapes_;
  Model& model_;
  Cut& cut_;
  std::map<int, int> indices_;
};

}  // namespace

Result<Cut> cut_out(const std::shared_ptr<const Model>& whole, const RecordedGraph& recorded,
                    const accuracy::Nodes& nodes, accuracy::Outputs outputs, InputShapes shapes) {
  Cut cut;
  Model model{.description =
                  format("cut from subgraph {}: nodes {}", recorded.graph - whole->graphs.data(), join(nodes))};
  CutBuilder builder(recorded, shapes, model, cut);
  std::map<int32_t, int> reads_inside;
  for (const int node : nodes) {
    DEPUTY_TRY(builder.add_node(node));
    for (const int tensor : recorded.graph->nodes[node].inputs) ++reads_inside[tensor];
  }
  for (const int node : nodes) {
    for (const int tensor : recorded.graph->nodes[node].outputs) {
      if (outputs == accuracy::Outputs::all || reads_inside[tensor] < recorded.reads[tensor])
        builder.graph.outputs.push_back(builder.index_of(tensor));
    }
  }
  model.graphs = std::ranges::any_of(builder.graph.nodes, refers_to_a_subgraph) ? whole->graphs : std::vector<Graph>(1);
  model.graphs[0] = std::move(builder.graph);
  // Its weights stay where the whole model has them.
  const auto both = std::make_shared<std::pair<std::shared_ptr<const Model>, Model>>(whole, std::move(model));
  cut.model = {both, &both->second};
  return cut;
}

Result<Values> Cut::run(Interpreter& interpreter, const Values& operands) const {
  const Graph& graph = model->graphs[0];
  Arrays inputs;
  std::vector<Shape> shapes;
  for (const int input : graph.inputs) shapes.push_back(inputs.emplace_back(operands.at(tensors[input])).shape);
  if (!interpreter.is_allocated()) static_cast<void>(interpreter.allocate_tensors());  // as invoke_on() does
  DEPUTY_TRY(data::allocate_for(interpreter, shapes));

  std::vector<int> variables;
  for (int index = 0; index < std::ssize(tensors); ++index) {
    if (!graph.tensors[index].is_variable || !operands.contains(tensors[index])) continue;
    const std::span<std::byte> memory = interpreter.tensor(index).bytes;
    const data::Array& state = operands.at(tensors[index]);
    DEPUTY_REQUIRE(memory.size() == state.bytes.size(), "{} has changed its size", graph.tensor_label(index));
    std::ranges::copy(state.bytes, memory.begin());
    variables.push_back(index);
  }
  Arrays outputs = DEPUTY_TRY(invoke_on(interpreter, inputs));
  Values results;
  for (size_t i = 0; i < outputs.size(); ++i) results[tensors[graph.outputs[i]]] = std::move(outputs[i]);
  for (const int index : variables) {
    const TensorView view = interpreter.tensor(index);
    results[tensors[index]] = {view.info->type, view.shape, {view.bytes.begin(), view.bytes.end()}};
  }
  return results;
}

}  // namespace deputy::conformance
