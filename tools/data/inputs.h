// Values for a model's inputs, from a user's files or from a seed.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "deputy/data/array.h"
#include "deputy/data/resample.h"
#include "deputy/graph/graph.h"
#include "deputy/runtime/limits.h"

namespace deputy::data {

// A pixel p, from 0 to 255, stands for the real value (p - mean) / deviation, which a quantized input then quantizes.
// The model's metadata decides what is not given: see pixel_range.h.
struct PictureOptions {
  Fit fit = Fit::stretch;
  std::vector<double> mean;  // one for all channels, or one for each
  std::vector<double> deviation;

  bool has_range() const { return !mean.empty() || !deviation.empty(); }
};

using TryShapes = std::function<Status(const std::vector<Shape>&)>;

struct InputOptions {
  std::vector<std::string> files;   // "[NAME=]FILE". Those without a name go to the other inputs, in order.
  std::vector<std::string> shapes;  // "[NAME=]1,224,224,3", likewise
  PictureOptions picture;
  uint32_t seed = 0;  // for the inputs that no file gives
  Limits limits;

  // Is called with the shapes before any large value is made, so that the rest of the model can be checked against the
  // limits too.
  TryShapes try_shapes;

  const Signature* signature = nullptr;  // whose inputs are wanted; null for those of the main graph
};

struct Input {
  Array array;
  std::string source;  // for a reader: the file and what was done to it, or the seed
  bool seeded = false;
  bool guesses_range = false;  // of a picture's pixels
  std::string label;           // for messages: "input 0 ('image')"
};

// One for each input, in order. A shape may differ from the model's, which feed() then resizes.
Result<std::vector<Input>> make_inputs(const Model& model, const InputOptions& options);

}  // namespace deputy::data
