// Writes a float32 image classifier with seeded weights, for benchmarks that must bring their own models.
//
//   write_network FILE.tflite < LAYERS
//
// A line is a layer, as scripts/networks.py gives them. Value 0 is the image, and value n is the result of line n.
#include <cmath>
#include <iostream>
#include <random>

#include "deputy/format/writer.h"
#include "deputy/ops/binary.h"
#include "deputy/ops/builder.h"
#include "deputy/ops/convolution.h"
#include "deputy/ops/matmul.h"
#include "deputy/ops/pooling.h"
#include "deputy/ops/reduction.h"
#include "deputy/platform/output_file.h"

namespace deputy {
namespace {

struct Layer {
  std::string kind;
  size_t source = 0;
  size_t other = 0;
  int channels = 0;
  int size = 0;
  int stride = 0;
  std::string activation;
};

class Network : public ops::Builder {
 public:
  Status append(const Layer& layer) {
    DEPUTY_REQUIRE(std::max(layer.source, layer.other) < values_.size(), "it reads a later layer");
    values_.push_back(DEPUTY_TRY(add_layer(layer, values_[layer.source])));
    return {};
  }

  int last() const { return values_.back(); }

 private:
  Result<int> add_layer(const Layer& layer, int x) {
    using enum ops::Activation;
    const ops::Activation activation = layer.activation == "relu6" ? relu6 : layer.activation == "relu" ? relu : none;
    const int depth = tensor(x).shape.back();
    const int n = layer.channels, k = layer.size, s = layer.stride;
    if (layer.kind == "conv")
      return add(ops::Conv2D{.stride_h = s, .stride_w = s, .activation = activation},
                 {x, weights({n, k, k, depth}, k * k * depth), weights({n}, 100)});
    if (layer.kind == "depthwise")
      return add(ops::DepthwiseConv2D{.stride_h = s, .stride_w = s, .activation = activation},
                 {x, weights({1, k, k, depth}, k * k), weights({depth}, 100)});
    if (layer.kind == "dense") return add(ops::FullyConnected{}, {x, weights({n, depth}, depth), weights({n}, 100)});
    if (layer.kind == "add") return add(ops::Add{activation}, {x, values_[layer.other]});
    if (layer.kind == "mean") return add(ops::Mean{}, {x, integers({1, 2})});
    DEPUTY_REQUIRE(layer.kind == "max_pool", "there is no layer '{}'", layer.kind);
    return add(ops::MaxPool2D{.stride_h = s, .stride_w = s, .filter_h = k, .filter_w = k}, {x});
  }

  // Their sums keep the size of the terms.
  int weights(const Shape& shape, int terms) {
    const float range = std::sqrt(3.0f / static_cast<float>(terms));
    std::uniform_real_distribution<float> draw(-range, range);
    std::vector<float> values(shape.elements());
    for (float& value : values) value = draw(random_);
    return constant(shape, values);
  }

  std::minstd_rand random_;
  std::vector<int> values_{input(ElementType::float32, {1, 224, 224, 3})};
};

Status write_network(const std::string& path) {
  Network network;
  Layer l;
  for (int line = 1; std::cin >> l.kind; ++line) {
    DEPUTY_REQUIRE(std::cin >> l.source >> l.other >> l.channels >> l.size >> l.stride >> l.activation,
                   "line {} is no layer", line);
    DEPUTY_TRY(network.append(l).within("line {}", line));
  }
  network.output(network.last());
  const AlignedBuffer file = DEPUTY_TRY(write_model(std::move(network).finish()));
  return write_file(path, file.bytes());
}

}  // namespace
}  // namespace deputy

int main(int count, char** arguments) {
  const deputy::Status status =
      count == 2 ? deputy::write_network(arguments[1]) : deputy::Error("usage: write_network FILE.tflite < LAYERS");
  if (!status.ok()) std::cerr << status.error().message() << '\n';
  return status.ok() ? 0 : 2;
}
