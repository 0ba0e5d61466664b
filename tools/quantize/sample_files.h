// Samples from a user's files, read one at a time.
#pragma once

#include <functional>

#include "deputy/inputs/inputs.h"
#include "deputy/quantize/sample.h"

namespace deputy::quantize {

struct DataOptions {
  // "[NAME=]PATH": a .npy or .npz whose first axis counts the samples, or a folder of pictures. Those without a name go
  // to the other inputs, in order.
  std::vector<std::string> paths;
  std::vector<std::string> shapes;  // as for inputs::make_slots()
  inputs::PictureOptions picture;   // also scales an array of bytes for a float input
};

class SampleFiles {
 public:
  // The model must outlive this.
  static Result<SampleFiles> open(const Model& model, int graph, const DataOptions& options);

  int count() const { return columns_[0].count; }

  // Each at most once, and in order. Skipping a picture does not decode it.
  Result<Sample> read(int index);

 private:
  // The values of one input.
  struct Column {
    std::string path;
    int count = 0;
    std::function<Result<io::Array>(int index)> read;
    std::function<std::string(int index)> label;
  };
  class Opener;

  int graph_ = 0;
  std::vector<Column> columns_;
};

}  // namespace deputy::quantize
