#include <algorithm>

#include "deputy/ops/definition.h"
#include "mutator.h"

namespace deputy::fuzz {
namespace {

// An integer that its field cannot hold makes the writer refuse the model, so most are ones that fit.
int64_t attribute_integer(Dice& dice) { return dice.one_in(8) ? dice.integer() : static_cast<int32_t>(dice.integer()); }

template <class T, class Make>
void mutate_list(std::vector<T>& list, Dice& dice, const Make& make) {
  if (list.empty() || dice.one_in(5)) {
    list.insert(list.begin() + dice.below(list.size() + 1), make());
  } else if (dice.one_in(5)) {
    list.erase(list.begin() + dice.below(list.size()));
  } else {
    dice.pick(list) = make();
  }
}

void change_options(Node& node, Dice& dice) {
  if (!node.custom_options.empty()) {
    return dice.spoil(dice.one_of({ElementType::int8, ElementType::int32, ElementType::float32}),
                      std::as_writable_bytes(std::span(node.custom_options)));
  }
  if (node.attributes.fields.empty()) return;
  AttributeValue& value = dice.pick(node.attributes.fields).value;
  if (auto* integer = std::get_if<int64_t>(&value)) *integer = attribute_integer(dice);
  if (auto* real = std::get_if<float>(&value)) *real = dice.real();
  if (auto* text = std::get_if<std::string>(&value)) *text = dice.one_of({"", "total", "other"});
  if (auto* list = std::get_if<std::vector<int64_t>>(&value)) {
    mutate_list(*list, dice, [&] { return attribute_integer(dice); });
  }
}

// Mostly for one that takes as many operands. The reader fills in the new table's fields.
void change_operator(Node& node, Dice& dice) {
  for (int attempt = 0; attempt < 8; ++attempt) {
    const ops::Definition& definition = dice.pick(ops::all_definitions());
    node.code = definition.id.code;
    node.custom_name = definition.id.custom_name;
    if (node.attributes.table != definition.id.table) node.attributes = {std::string(definition.id.table)};
    if (definition.check_arity(node).ok()) return;
  }
}

int add_like(Graph& graph, int tensor) {
  const Tensor& original = graph.tensors[tensor];
  graph.tensors.push_back({.type = original.type, .shape = original.shape, .quantization = original.quantization});
  return static_cast<int>(graph.tensors.size()) - 1;
}

// The copy reads the original's result, or else the same operands.
void repeat_node(Graph& graph, Node node, Dice& dice) {
  if (!node.inputs.empty() && !node.outputs.empty() && !dice.one_in(4)) dice.pick(node.inputs) = node.outputs[0];
  for (int32_t& output : node.outputs) {
    if (dice.one_in(2)) std::erase(graph.outputs, output);
    graph.outputs.push_back(output = add_like(graph, output));
  }
  graph.nodes.push_back(std::move(node));
}

void remove_node(Graph& graph, int index) {
  const std::vector<int32_t>& outputs = graph.nodes[index].outputs;
  graph.inputs.insert(graph.inputs.end(), outputs.begin(), outputs.end());
  graph.nodes.erase(graph.nodes.begin() + index);
}

}  // namespace

void mutate_node(Graph& graph, Dice& dice) {
  if (graph.nodes.empty() || graph.tensors.empty()) return;
  const int index = dice.below(graph.nodes.size());
  Node& node = graph.nodes[index];
  const auto any_tensor = [&] { return dice.below(graph.tensors.size()); };
  switch (dice.below(12)) {
    case 0: return change_operator(node, dice);
    case 1:
    case 2: return mutate_list(node.inputs, dice, [&] { return dice.one_in(4) ? kAbsent : any_tensor(); });
    case 3: return mutate_list(node.outputs, dice, [&] { return add_like(graph, any_tensor()); });
    case 4: return mutate_list(*dice.one_of({&graph.inputs, &graph.outputs, &node.intermediates}), dice, any_tensor);
    case 5: return repeat_node(graph, node, dice);
    case 6: return remove_node(graph, index);
    default: return change_options(node, dice);
  }
}

}  // namespace deputy::fuzz
