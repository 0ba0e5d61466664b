#include "mutator.h"

#include <algorithm>

#include "deputy/ops/control.h"

namespace deputy::fuzz {
namespace {

int add_tensor(Graph& graph, Tensor tensor) {
  graph.tensors.push_back(std::move(tensor));
  return static_cast<int>(graph.tensors.size()) - 1;
}

Tensor without_value(const Tensor& tensor) {
  return {.type = tensor.type,
          .shape = tensor.shape,
          .quantization = {tensor.quantization.scales, tensor.quantization.zero_points, tensor.quantization.axis}};
}

// A graph without nodes, whose inputs are like those of another.
Graph with_inputs_of(const Graph& other) {
  Graph graph;
  for (const int input : other.inputs) graph.inputs.push_back(add_tensor(graph, without_value(other.tensors[input])));
  return graph;
}

// A loop that runs for as long as its last value is true, which is for ever or not at all.
Node make_loop(Model& model, Graph& body) {
  const int flag = add_tensor(body, {.type = ElementType::boolean});
  std::vector<int32_t> next = body.inputs;
  if (!next.empty() && !body.outputs.empty()) next[0] = body.outputs[0];
  body.outputs = next;
  body.inputs.push_back(flag);
  body.outputs.push_back(flag);
  Graph condition = with_inputs_of(body);
  condition.outputs = {condition.inputs.back()};
  model.graphs.push_back(condition);
  const int count = static_cast<int>(model.graphs.size());
  return ops::encode(ops::While{.condition = count - 1, .body = count});
}

void add_signature(Model& model, Dice& dice) {
  Signature signature{format("s{}", model.signatures.size()), dice.below(model.graphs.size())};
  const Graph& graph = model.graphs[signature.graph];
  for (const int input : graph.inputs) signature.inputs.push_back({format("{}", input), input});
  for (const int output : graph.outputs) signature.outputs.push_back({format("{}", output), output});
  model.signatures.resize(std::min<size_t>(model.signatures.size(), 1));
  model.signatures.push_back(signature);
}

}  // namespace

void nest(Model& model, Dice& dice) {
  Graph inner = model.graphs[0];
  const int index = static_cast<int>(model.graphs.size());
  Node call = dice.one_in(4) ? make_loop(model, inner)
                             : dice.one_of({ops::encode(ops::Composite{"", index}), ops::encode(ops::If{index, index}),
                                            ops::encode(ops::Case{{index, index}})});
  Graph outer = with_inputs_of(inner);
  if (call.code == OpCode::if_ || call.code == OpCode::stablehlo_case) {
    const ElementType selector = call.code == OpCode::if_ ? ElementType::boolean : ElementType::int32;
    outer.inputs.insert(outer.inputs.begin(), add_tensor(outer, {.type = selector}));
  }
  for (const int output : inner.outputs)
    outer.outputs.push_back(add_tensor(outer, without_value(inner.tensors[output])));
  call.inputs = outer.inputs;
  call.outputs = outer.outputs;
  outer.nodes = {call};
  model.graphs[0] = outer;
  model.graphs.push_back(inner);
  model.signatures.clear();
}

void splice(Model& model, const Model& other, Dice& dice) {
  Graph& graph = dice.pick(model.graphs);
  const Graph& added = other.graphs[0];
  model.buffers.insert(model.buffers.end(), other.buffers.begin(), other.buffers.end());
  const int first = static_cast<int>(graph.tensors.size());
  int joint = kAbsent;  // the input of `added` that `source` replaces
  int source = kAbsent;
  for (int attempt = 0; attempt < 8 && first > 0 && !added.inputs.empty(); ++attempt) {
    joint = dice.pick(added.inputs);
    source = graph.outputs.empty() || dice.one_in(4) ? dice.below(first) : dice.pick(graph.outputs);
    if (graph.tensors[source].type == added.tensors[joint].type) break;
  }
  if (dice.one_in(2)) std::erase(graph.outputs, source);  // which lets cpu fuse across it

  const auto renumber = [&](int32_t& tensor) {
    if (tensor != kAbsent) tensor = tensor == joint ? source : first + tensor;
  };
  for (Tensor tensor : added.tensors) {
    if (auto& blocks = tensor.quantization.blocks) {
      renumber(blocks->scales);
      renumber(blocks->zero_points);
    }
    graph.tensors.push_back(std::move(tensor));
  }
  for (Node node : added.nodes) {
    for (auto* tensors : {&node.inputs, &node.outputs, &node.intermediates}) std::ranges::for_each(*tensors, renumber);
    graph.nodes.push_back(std::move(node));
  }
  for (const int input : added.inputs) {
    if (input != joint) graph.inputs.push_back(first + input);
  }
  for (const int output : added.outputs) renumber(graph.outputs.emplace_back(output));
}

void mutate(Model& model, Dice& dice) {
  if (dice.one_in(2)) model.description = format("{}", dice.below(100'000));
  if (dice.one_in(200)) return nest(model, dice);
  if (dice.one_in(200)) return add_signature(model, dice);
  do {
    Graph& graph = dice.pick(model.graphs);
    dice.one_in(3) ? mutate_node(graph, dice) : mutate_tensor(model, graph, dice);
  } while (dice.one_in(3));
}

}  // namespace deputy::fuzz
