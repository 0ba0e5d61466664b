// Runs a float model on samples and gathers the statistics of its tensors, in every subgraph.
#pragma once

#include "deputy/quantize/quantize.h"
#include "deputy/quantize/sample_files.h"

namespace deputy::quantize {

// The model with five intermediate tensors for each LSTM, in which calibrate() can store its inner ranges.
Result<AlignedBuffer> add_intermediate_tensors(Bytes file);

// Chooses every `count`th sample from `index` on, among the first `limit`.
struct SampleShard {
  int index = 0;
  int count = 1;
  int limit = INT32_MAX;
};

class Calibrator {
 public:
  using Registerer = std::function<void(DeputyRegistry*)>;

  // Copies the file.
  static Result<std::unique_ptr<Calibrator>> create(Bytes file, Environment environment = {});
  static Result<std::unique_ptr<Calibrator>> create(Bytes file, const std::vector<std::string>& registerers_by_name,
                                                    const std::vector<Registerer>& registerers_by_function);
  ~Calibrator();

  const Model& model() const;
  Result<int> find_graph(std::string_view signature) const;  // "" is the main graph, here and below

  // Keeps up to `count` samples, for budgets and reports. The choice depends on their contents, not on their order.
  void keep_samples(int count);
  void reset_state_for_each_sample(bool resets);

  // Allocates tensors, for these input shapes if any are given, and resets the model's state. feed() does not need it.
  Status prepare(std::string_view signature = "", const std::optional<std::vector<Shape>>& shapes = {});

  // Runs one sample, whose values are in the order of the subgraph's inputs. A refused sample changes no statistics.
  // Bytes for a float input are pixels, which `picture` or the model's metadata scales.
  Status feed(std::vector<data::Array> inputs, std::string_view signature = "",
              const data::PictureOptions& picture = {});
  Status feed_files(const DataOptions& data, std::string_view signature = "", const SampleShard& shard = {});

  const Statistics& statistics() const;
  const std::vector<InputPixels>& pixel_ranges() const;  // of all that has been fed
  Status merge(const Statistics& other);

  // Returns the float model, with each tensor's range in its min and max.
  Result<AlignedBuffer> calibrate(const RangeChoice& choice = {RangeMethod::min_max}) const;

  Result<Quantized> quantize(const Request& request) const;

  // The forms of TFLite's CalibrationWrapper.
  Result<AlignedBuffer> quantize_model(ElementType input, ElementType output, bool allow_float, ElementType activations,
                                       ElementType bias, bool disable_per_channel = false) const;
  Result<AlignedBuffer> quantize_model(ElementType input, ElementType output, bool allow_float,
                                       const std::string& operator_output_name) const;

 private:
  struct State;

  explicit Calibrator(std::unique_ptr<State> state);
  Status feed_sample(Sample sample);

  std::unique_ptr<State> state_;
};

}  // namespace deputy::quantize
