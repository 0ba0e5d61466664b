// Small float models, and short ways to quantize and run them.
#pragma once

#include "deputy/ops/binary.h"
#include "deputy/ops/matmul.h"
#include "deputy/ops/unary.h"
#include "deputy/quantize/calibrator.h"
#include "deputy/testing/support.h"

namespace deputy::quantize {

using ops::Builder;
using test::must;
using Floats = std::vector<float>;
using Feeds = std::vector<std::vector<Floats>>;  // by sample and input
using enum ElementType;

Floats noise(size_t count, unsigned seed, float low = -1, float high = 1);
Feeds noise_feeds(int samples, size_t count, unsigned seed = 0);

// With seeded weights and biases.
int dense(Builder& b, int input, int units, unsigned seed = 1);

// t0 -> FULLY_CONNECTED t3 -> TANH t4 -> FULLY_CONNECTED t7, from 64 values through 32 to 4.
Model perceptron();

// The first is the main graph.
Model joined(std::vector<Builder> builders);

data::Array array_of(const Floats& values, const Shape& shape);
std::unique_ptr<Calibrator> calibrated(const Model& model, const Feeds& feeds);

struct Made {
  std::shared_ptr<AlignedBuffer> file;
  std::shared_ptr<const Model> model;
  Report report;

  static Made of(AlignedBuffer file, Report report = {});

  const Graph& graph() const { return model->graphs[0]; }
  std::string ops(int graph = 0) const;                 // "QUANTIZE ADD DEQUANTIZE"
  std::string forms() const;                            // "int8 float32"
  const Tensor& operand(OpCode code, int input) const;  // of the first such node; -1 is its output
  Floats run(const std::vector<Floats>& inputs) const;  // the first output, on the reference backend
};

// `specs` are JSON.
Result<Made> try_quantize(const Model& model, const std::string& specs, const Feeds& feeds = {});
inline Made make(const Model& model, const std::string& specs, const Feeds& feeds = {}) {
  return must(try_quantize(model, specs, feeds));
}

Floats run_floats(const Model& model, const std::vector<Floats>& inputs);

}  // namespace deputy::quantize
