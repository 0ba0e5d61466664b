#include "deputy/quantize/source.h"

#include <cmath>

#include "deputy/data/limit_checker.h"
#include "deputy/format/versions.h"
#include "deputy/graph/sparsity.h"
#include "deputy/ops/convolution.h"
#include "deputy/quantize/choose/rules.h"
#include "deputy/quantize/sample_runner.h"
#include "deputy/quantize/write/lstm.h"
#include "deputy/registry/options.h"

namespace deputy::quantize {
namespace {

Status make_constant(Model& model, Tensor& tensor, const Shape& shape, ElementType type, Bytes bytes) {
  const auto kept = DEPUTY_TRY(model.keep(bytes));
  tensor = {.name = tensor.name, .type = type, .shape = shape, .data = kept};
  return {};
}

Status make_dense(Model& model, Tensor& tensor) {
  std::vector<std::byte> dense(tensor.byte_size());
  DEPUTY_TRY(densify(tensor, dense));
  tensor.sparsity.reset();
  tensor.data = DEPUTY_TRY(model.keep(dense));
  return {};
}

bool expands_constants(const Node& node) {
  return node.code == OpCode::dequantize || node.code == OpCode::densify || node.code == OpCode::fake_quant;
}

Status expand_node(Source& source, int g, const Node& node) {
  Graph& graph = source.model.graphs[g];
  Tensor& input = graph.tensors[node.inputs[0]];
  Tensor& output = graph.tensors[node.outputs[0]];
  if (input.sparsity) DEPUTY_TRY(make_dense(source.model, input));
  if (node.code == OpCode::densify) {
    output = {output.name, input.type, input.shape, input.quantization, input.data};
    return {};
  }
  std::vector<float> values = real_values(graph, input, input.shape, *input.data);
  if (std::ssize(values) != input.shape.elements() || output.type != ElementType::float32) return {};
  if (node.code == OpCode::fake_quant) {
    const auto op = DEPUTY_TRY(ops::decode<ops::FakeQuant>(node));
    const Grid grid({op.min, op.max}, std::clamp(op.num_bits, 2, 16), op.narrow_range);
    for (float& value : values)
      value = static_cast<float>(std::round(grid.range.clamp(value) / grid.scale) * grid.scale);
    source.trained_weights[{g, node.outputs[0]}] = op;
  }
  return make_constant(source.model, output, input.shape, ElementType::float32, std::as_bytes(std::span(values)));
}

// A few bytes of sparse weights can stand for gigabytes, so all that would be expanded is counted before any is.
Status check_expansions(const Model& model, const std::vector<bool>& callable) {
  const Limits limits = DEPUTY_TRY(default_limits());
  data::LimitChecker checker(limits);
  for (int g = 0; g < std::ssize(model.graphs); ++g) {
    if (!callable[g]) continue;
    const Graph& graph = model.graphs[g];
    std::map<int, Shape> constants;
    for (int t = 0; t < std::ssize(graph.tensors); ++t) {
      const Tensor& tensor = graph.tensors[t];
      if (tensor.data) constants[t] = tensor.shape;
      if (tensor.sparsity) DEPUTY_TRY(checker.take(tensor.type, tensor.shape).within("{}", graph.tensor_label(t)));
    }
    for (int n = 0; n < std::ssize(graph.nodes); ++n) {
      const Node& node = graph.nodes[n];
      if (!expands_constants(node) || node.inputs.empty() || node.outputs.empty() ||
          !constants.contains(node.inputs[0]))
        continue;
      const Shape shape = constants[node.outputs[0]] = constants[node.inputs[0]];
      if (node.code != OpCode::densify)
        DEPUTY_TRY(checker.take(ElementType::float32, shape).within("{}", graph.node_label(n)));
    }
  }
  return {};
}

Status check_arities(const FloatGraph& graph) {
  for (int n = 0; n < graph.node_count(); ++n) {
    if (const ops::Definition* definition = ops::find_definition(graph.node(n)))
      DEPUTY_TRY(definition->check_arity(graph.node(n)).within("{}", graph.label(n)));
  }
  return {};
}

Status expand_weights(Source& source, int g, bool expands_dynamic) {
  Graph& graph = source.model.graphs[g];
  const FloatGraph wiring(graph, g);
  const auto reads_as_weights = [&](int tensor, int n) {
    const std::optional<LayerLayout> layout = layout_of(wiring, n);
    return layout && graph.nodes[n].inputs[1] == tensor && wiring.is_float(graph.nodes[n].inputs[layout->input]);
  };
  for (int n = 0; n < wiring.node_count(); ++n) {
    const Node& node = graph.nodes[n];
    if (expands_constants(node) && wiring.has_value(node.inputs[0]))
      DEPUTY_TRY(expand_node(source, g, node).within("{}", wiring.label(n)));
  }
  for (int t = 0; t < wiring.tensor_count(); ++t) {
    Tensor& tensor = graph.tensors[t];
    if (!wiring.has_value(t)) continue;
    if (tensor.sparsity) DEPUTY_TRY(make_dense(source.model, tensor).within("{}", graph.tensor_label(t)));
    if (!expands_dynamic || tensor.type != ElementType::int8 || tensor.quantization.empty() ||
        wiring.readers[t].empty() ||
        !std::ranges::all_of(wiring.readers[t], [&](int n) { return reads_as_weights(t, n); }))
      continue;
    const std::vector<float> values = real_values(graph, tensor, tensor.shape, *tensor.data);
    DEPUTY_TRY(make_constant(source.model, tensor, Shape(tensor.shape), ElementType::float32,
                             std::as_bytes(std::span(values))));
  }
  return {};
}

// The builtin wants its output's shape, so a node whose shape is open stays as it is; and so does a damaged one.
Status use_builtin_transposed(Model& model, Graph& graph) {
  using Custom = ops::TransposeConvBias;
  const FloatGraph wiring(graph, 0);
  std::vector<std::tuple<int, Custom, Shape>> found;
  for (int n = 0; n < wiring.node_count(); ++n) {
    if (graph.nodes[n].custom_name != Custom::id.custom_name) continue;
    const ops::Operands in = wiring.operands(n);
    const Result<Custom> op = ops::decode<Custom>(in.node());
    if (!op.ok() || std::ranges::count(in[0].signature, -1) > 0) continue;
    if (const auto shapes = op->infer(in); shapes.ok()) found.emplace_back(n, *op, (*shapes)[0]);
  }
  for (const auto& [n, op, shape] : found) {
    const Node& custom = graph.nodes[n];
    const int32_t dims[] = {shape[0], shape[1], shape[2], shape[3]};
    Tensor constant{.name = graph.tensors[custom.outputs[0]].name + "_shape"};
    DEPUTY_TRY(make_constant(model, constant, {4}, ElementType::int32, std::as_bytes(std::span(dims))));
    Node builtin = ops::encode(ops::TransposeConv{op.padding, op.stride_h, op.stride_w});
    builtin.inputs = {static_cast<int32_t>(graph.tensors.size()), custom.inputs[1], custom.inputs[0], custom.inputs[2]};
    builtin.outputs = custom.outputs;
    graph.tensors.push_back(std::move(constant));
    builtin.version = version_of(graph, builtin);
    graph.nodes[n] = std::move(builtin);
  }
  return {};
}

}  // namespace

FloatGraph::FloatGraph(const Graph& whole, int index_in_model)
    : graph(whole),
      index(index_in_model),
      writers(whole.tensors.size(), kAbsent),
      readers(whole.tensors.size()),
      is_input(whole.tensors.size()),
      is_output(whole.tensors.size()) {
  for (const int t : graph.inputs) is_input[t] = true;
  for (const int t : graph.outputs) is_output[t] = true;
  for (int n = 0; n < node_count(); ++n) {
    if (!node(n).outputs.empty() && graph.tensors[node(n).outputs[0]].data) continue;
    for (const int t : node(n).outputs) writers[t] = n;
    for (const int t : node(n).inputs) {
      if (t != kAbsent && (readers[t].empty() || readers[t].back() != n)) readers[t].push_back(n);
    }
  }
}

std::string FloatGraph::label(int n) const {
  return index == 0 ? graph.node_label(n) : format("{} of subgraph {}", graph.node_label(n), index);
}

Result<std::unique_ptr<Source>> Source::make(const Model& original, Simplify also) {
  auto source = std::make_unique<Source>(Source{original});
  add_lstm_intermediates(source->model);
  const std::vector<bool> callable = callable_graphs(original);
  DEPUTY_TRY(check_expansions(original, callable));
  for (int g = 0; g < std::ssize(original.graphs); ++g) {
    DEPUTY_TRY(check_arities(FloatGraph(original.graphs[g], g)));
    if (callable[g]) DEPUTY_TRY(expand_weights(*source, g, also.dynamic_weights));
    if (callable[g] && also.custom_transposed)
      DEPUTY_TRY(use_builtin_transposed(source->model, source->model.graphs[g]));
    source->graphs.emplace_back(source->model.graphs[g], g);
  }
  return source;
}

Result<int> find_function(const Model& model, std::string_view name) {
  std::vector<std::string> keys;
  for (const Signature& signature : model.signatures) {
    if (signature.key == name) return signature.graph;
    keys.push_back(format("'{}'", signature.key));
  }
  if (name.empty() || name == "main" || name == model.graphs[0].name) return 0;
  for (const Signature& signature : model.signatures) {
    if (model.graphs[signature.graph].name == name) return signature.graph;
  }
  return Error("the model has no signature '{}'; it has {}", name, keys.empty() ? "none" : join(keys));
}

}  // namespace deputy::quantize
