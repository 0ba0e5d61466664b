#include "deputy/quantize/shadow.h"

#include <cstring>

#include "deputy/quantize/sample_runner.h"
#include "deputy/quantize/source.h"
#include "deputy/quantize/write/model_builder.h"

namespace deputy::quantize {
namespace {

bool stands_for_reals(const Tensor& tensor) {
  return tensor.type != ElementType::float32 && (!tensor.quantization.empty() || tensor.quantization.blocks);
}

// A model of that node alone, and the positions of its inputs among the node's.
Result<std::pair<Model, std::vector<int>>> cut_node(const Model& model, Place place) {
  DEPUTY_REQUIRE(place.graph >= 0 && place.graph < std::ssize(model.graphs), "the model has no subgraph {}",
                 place.graph);
  const Graph& whole = model.graphs[place.graph];
  DEPUTY_REQUIRE(place.index >= 0 && place.index < std::ssize(whole.nodes), "node {} does not exist: the graph has {}",
                 place.index, count_of(whole.nodes.size(), "node"));
  const Node& node = whole.nodes[place.index];
  DEPUTY_REQUIRE(ops::find_definition(node) != nullptr || node.code == OpCode::custom, "{} cannot run alone",
                 whole.node_label(place.index));
  Model piece{.graphs = {Graph{.tensors = whole.tensors, .nodes = {node}, .outputs = node.outputs}},
              .file = model.file,
              .buffers = model.buffers};
  Graph& graph = piece.graphs[0];
  std::vector<int> positions;
  for (int i = 0; i < std::ssize(node.inputs); ++i) {
    const int t = node.inputs[i];
    if (t == kAbsent || whole.tensors[t].is_variable || std::ranges::count(graph.inputs, t) > 0) continue;
    if (whole.tensors[t].data && std::ranges::count(whole.inputs, t) == 0) continue;
    graph.inputs.push_back(t);
    positions.push_back(i);
  }
  drop_unused_tensors(piece, 0);
  return std::pair{std::move(piece), positions};
}

Status make_float(Model& piece) {
  Graph& graph = piece.graphs[0];
  Node& node = graph.nodes[0];
  const Graph before = graph;
  DEPUTY_REQUIRE(node.code != OpCode::quantize && node.code != OpCode::dequantize, "{} has no float twin",
                 node.op_name());
  for (Tensor& tensor : graph.tensors) {
    if (!stands_for_reals(tensor)) continue;
    if (tensor.data) {
      const std::vector<float> values =
          tensor.sparsity ? std::vector<float>() : real_values(before, tensor, tensor.shape, *tensor.data);
      DEPUTY_REQUIRE(std::ssize(values) == tensor.shape.elements(), "'{}' cannot be dequantized", tensor.name);
      tensor.data = DEPUTY_TRY(piece.keep(std::as_bytes(std::span(values))));
    }
    tensor.type = ElementType::float32;
    tensor.quantization = {};
  }
  return {};
}

}  // namespace

std::vector<float> real_values(const TensorView& tensor) {
  if (tensor.info->quantization.blocks) return {};
  return real_values({}, *tensor.info, tensor.shape, tensor.bytes);
}

Result<Twin> Twin::of(const Model& model, Place node, const Environment& environment) {
  auto [piece, positions] = DEPUTY_TRY(cut_node(model, node));
  DEPUTY_TRY(make_float(piece));
  Twin twin;
  twin.inputs_ = std::move(positions);
  twin.instance_ = DEPUTY_TRY(SampleRunner::open(std::move(piece), environment.trusted()));
  return twin;
}

Status Twin::run(std::span<const TensorView> values) {
  Sample sample;
  for (const TensorView& value : values) {
    const bool converts = stands_for_reals(*value.info);
    const std::vector<float> reals = converts ? real_values(value) : std::vector<float>();
    const Bytes bytes = converts ? std::as_bytes(std::span(reals)) : Bytes(value.bytes);
    sample.inputs.push_back(
        {converts ? ElementType::float32 : value.info->type, value.shape, {bytes.begin(), bytes.end()}});
  }
  return instance_->run(sample);
}

std::vector<float> Twin::output(int index) const { return real_values(instance_->runner(0).output(index)); }

Status Twin::reset() { return instance_->reset(); }

Result<Shadow> Shadow::create(const Model& model, Place node, const Environment& environment) {
  Shadow shadow;
  shadow.twin_ = DEPUTY_TRY(Twin::of(model, node, environment));
  shadow.node_ = DEPUTY_TRY(SampleRunner::open(DEPUTY_TRY(cut_node(model, node)).first, environment));
  const FloatGraph graph(model.graphs[node.graph], node.graph);
  const auto is_relu = [&](int n) { return graph.node(n).code == OpCode::relu || graph.node(n).code == OpCode::relu6; };
  for (const int t : graph.node(node.index).outputs) {
    shadow.deviations_.emplace_back();
    shadow.has_relu_.push_back(!graph.is_output[t] && !graph.readers[t].empty() &&
                               std::ranges::all_of(graph.readers[t], is_relu));
  }
  return shadow;
}

Status Shadow::run(std::vector<data::Array> inputs) {
  DEPUTY_REQUIRE(inputs.size() == twin_.inputs().size(), "the node takes {}, not {}",
                 count_of(twin_.inputs().size(), "value"), inputs.size());
  DEPUTY_TRY(node_->run({.inputs = std::move(inputs)}));
  const Runner quantized = node_->runner(0);
  std::vector<TensorView> values;
  for (int i = 0; i < quantized.input_count(); ++i) values.push_back(quantized.input(i));
  DEPUTY_TRY(twin_.run(values).within("the twin"));
  for (int i = 0; i < output_count(); ++i)
    deviations_[i].add(output(i), twin_.output(i), Encoding::of(*quantized.output(i).info).range());
  return {};
}

std::vector<float> Shadow::output(int index) const { return real_values(node_->runner(0).output(index)); }

Shape Shadow::output_shape(int index) const { return node_->runner(0).output(index).shape; }

Result<Quantization> Shadow::output_quantization(int index, std::optional<bool> followed_by_relu) const {
  DEPUTY_REQUIRE(index >= 0 && index < output_count(), "output {} does not exist: the node has {}", index,
                 count_of(output_count(), "output"));
  Range range = deviations_[index].seen;
  DEPUTY_REQUIRE(!range.empty(), "the twin has not run yet");
  if (followed_by_relu.value_or(has_relu_[index])) range = range.within({0, Range::kEndless});
  const ElementType type = node_->runner(0).output(index).info->type;
  const bool is_integer = type == ElementType::uint8 || type == ElementType::int16;
  return encoding_for(range, is_integer ? type : ElementType::int8).quantization;
}

}  // namespace deputy::quantize
