#include "networks.h"

#include <random>

#include "deputy/format/writer.h"

namespace deputy::quantize {

Floats noise(size_t count, unsigned seed, float low, float high) {
  std::mt19937 random(seed);
  Floats values(count);
  for (float& value : values) value = low + (high - low) * static_cast<float>(random() >> 8) * 0x1p-24F;
  return values;
}

Feeds noise_feeds(int samples, size_t count, unsigned seed) {
  Feeds feeds;
  for (int i = 0; i < samples; ++i) feeds.push_back({noise(count, 100 + 1000 * seed + i)});
  return feeds;
}

int dense(Builder& b, int input, int units, unsigned seed) {
  const int depth = b.tensor(input).shape.back();
  const int weights = b.constant({units, depth}, noise(static_cast<size_t>(units) * depth, seed, -0.25F, 0.25F));
  return b.add(ops::FullyConnected{}, {input, weights, b.constant({units}, noise(units, seed + 50))});
}

Model perceptron() {
  Builder b;
  b.output(dense(b, b.add(ops::Tanh{}, {dense(b, b.input(float32, {1, 64}), 32)}), 4, 2));
  return std::move(b).finish();
}

Model joined(std::vector<Builder> builders) {
  Model whole;
  for (Builder& builder : builders) {
    const Model part = std::move(builder).finish();
    whole.graphs.push_back(part.graphs[0]);
    whole.buffers.insert(whole.buffers.end(), part.buffers.begin(), part.buffers.end());
  }
  return whole;
}

data::Array array_of(const Floats& values, const Shape& shape) {
  return {float32, shape, test::Array::of(values).bytes};
}

std::unique_ptr<Calibrator> calibrated(const Model& model, const Feeds& feeds) {
  auto calibrator = must(Calibrator::create(must(write_model(model)).bytes()));
  calibrator->keep_samples(feeds.empty() ? 0 : 16);
  const Graph& graph = model.graphs[0];
  for (const std::vector<Floats>& feed : feeds) {
    std::vector<data::Array> inputs;
    for (size_t i = 0; i < feed.size(); ++i) inputs.push_back(array_of(feed[i], graph.tensors[graph.inputs[i]].shape));
    must(calibrator->feed(inputs));
  }
  return calibrator;
}

Made Made::of(AlignedBuffer file, Report report) {
  const auto kept = std::make_shared<AlignedBuffer>(std::move(file));
  return {kept, must(read_model(kept->bytes())), std::move(report)};
}

std::string Made::ops(int graph) const {
  std::vector<std::string_view> names;
  for (const Node& node : model->graphs[graph].nodes) names.push_back(node.op_name());
  return join(names, " ");
}

std::string Made::forms() const {
  std::vector<Form> all;
  for (const Layer& layer : report.layers) all.push_back(layer.form);
  return join(all, " ");
}

const Tensor& Made::operand(OpCode code, int input) const {
  const Node& node = graph().nodes.at(std::ranges::find(graph().nodes, code, &Node::code) - graph().nodes.begin());
  return graph().tensors[input < 0 ? node.outputs[0] : node.inputs.at(input)];
}

Floats Made::run(const std::vector<Floats>& inputs) const { return run_floats(*model, inputs); }

Result<Made> try_quantize(const Model& model, const std::string& specs, const Feeds& feeds) {
  Request request;
  DEPUTY_TRY(apply_json(specs, request.specs));
  Quantized result = DEPUTY_TRY(calibrated(model, feeds)->quantize(request));
  return Made::of(std::move(result.file), std::move(result.report));
}

Floats run_floats(const Model& model, const std::vector<Floats>& inputs) {
  test::Arrays arrays;
  for (const Floats& input : inputs) arrays.push_back(test::Array::of(input));
  return must(test::run(std::make_shared<Model>(model), arrays))[0].as<float>();
}

}  // namespace deputy::quantize
