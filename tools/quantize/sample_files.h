// Samples from a user's files, read one at a time.
#pragma once

#include <functional>

#include "deputy/data/inputs.h"
#include "deputy/data/slot.h"
#include "deputy/quantize/report.h"
#include "deputy/quantize/sample.h"

namespace deputy::quantize {

struct DataOptions {
  // "[NAME=]PATH": a .npy or .npz whose first axis counts the samples, or a folder of pictures. Those without a name go
  // to the other inputs, in order.
  std::vector<std::string> paths;
  std::vector<std::string> shapes;  // as for data::make_slots()
  data::PictureOptions picture;     // also scales an array of bytes for a float input
};

// The files that one of those paths may stand for, with the pictures in a folder. No result should replace them.
std::vector<std::string> files_named_by(const std::string& path);

// Scales each array of bytes that is for a float input, as one from a file would be. Returns the ranges that it used.
Result<std::vector<InputPixels>> scale_pixels(const std::vector<data::Slot>& slots, const data::PictureOptions& options,
                                              std::vector<data::Array>& values);

class SampleFiles {
 public:
  // The model must outlive this.
  static Result<SampleFiles> open(const Model& model, int graph, const DataOptions& options);

  int count() const { return columns_[0].count; }

  // Of each input that takes pictures or an array of pixels.
  const std::vector<InputPixels>& pixel_ranges() const { return pixel_ranges_; }

  // What read() would give, at the cost of a header.
  Result<std::vector<Shape>> shapes(int index) const;
  std::string label(int index) const { return columns_[0].label(index); }

  // Each at most once, and in order. Skipping a picture does not decode it.
  Result<Sample> read(int index);

 private:
  // The values of one input.
  struct Column {
    std::string path;
    int count = 0;
    std::function<Result<Shape>(int index)> shape;
    std::function<Result<data::Array>(int index)> read;
    std::function<std::string(int index)> label;
  };
  class ColumnOpener;

  int graph_ = 0;
  std::vector<Column> columns_;
  std::vector<InputPixels> pixel_ranges_;
};

}  // namespace deputy::quantize
