// Runs a quantized node and a float copy of it, its twin, on the same inputs.
#pragma once

#include "deputy/quantize/deviation.h"
#include "deputy/quantize/environment.h"
#include "deputy/quantize/place.h"
#include "deputy/quantize/sample.h"

namespace deputy::quantize {

class SampleRunner;

// One node of any model, in floats: its constants are dequantized, the bias too.
class Twin {
 public:
  static Result<Twin> of(const Model& model, Place node, const Environment& environment);

  // Which of the node's inputs run() takes: those that are neither constants nor variables.
  const std::vector<int>& inputs() const { return inputs_; }

  Status run(std::span<const TensorView> values);  // quantized ones are dequantized
  std::vector<float> output(int index = 0) const;
  Status reset();

 private:
  std::vector<int> inputs_;
  std::shared_ptr<SampleRunner> instance_;
};

class Shadow {
 public:
  // The node runs on the environment's backends, and its twin on `cpu`.
  static Result<Shadow> create(const Model& model, Place node, const Environment& environment = {});

  const Twin& twin() const { return twin_; }

  // With a value for each of twin().inputs(). Floats are first quantized as the node's inputs are.
  Status run(std::vector<data::Array> inputs);

  std::vector<float> output(int index = 0) const;  // dequantized
  Shape output_shape(int index = 0) const;
  int output_count() const { return static_cast<int>(deviations_.size()); }

  // These cover all runs so far.
  const Deviation& deviation(int index = 0) const { return deviations_.at(index); }

  // A scale for the twin's range, or for what a ReLU leaves of it. By default, the model says whether one follows.
  Result<Quantization> output_quantization(int index = 0, std::optional<bool> followed_by_relu = {}) const;

 private:
  Twin twin_;
  std::shared_ptr<SampleRunner> node_;
  std::vector<Deviation> deviations_;
  std::vector<bool> has_relu_;
};

// A tensor's real values; empty if it has none.
std::vector<float> real_values(const TensorView& tensor);

}  // namespace deputy::quantize
