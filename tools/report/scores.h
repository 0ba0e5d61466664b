// What an output says: its range, and for a classifier the best classes.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "deputy/data/array.h"
#include "deputy/data/labels.h"
#include "deputy/runtime/interpreter.h"

namespace deputy::report {

struct Score {
  int index = 0;
  double value = 0;
  std::string label;  // may be empty
};

// Over the real values that are not NaN. All are NaN if there is none.
struct Range {
  double min;
  double max;
  double mean;
  int64_t nans = 0;
};

struct Output {
  std::string name;  // the signature's name for it, or else the tensor's
  const Tensor* tensor = nullptr;
  data::Array array;
  std::vector<std::vector<Score>> top;  // for each item of the batch, the best first; empty unless ranked

  // These are for numeric types. A real value is dequantized.
  bool is_integral() const;
  data::Number real(size_t index) const;
  std::vector<data::Number> first_values(size_t most) const;
  Range range() const;
};

std::vector<Output> copy_outputs(const Runner& runner);

// Fills in `top` for the outputs that are lists of scores, and with labels, for those that the labels fit. It is an
// error if there is none.
Status rank_classes(std::vector<Output>& outputs, size_t count, const std::optional<data::Labels>& labels);

}  // namespace deputy::report
