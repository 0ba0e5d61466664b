// What calibration has seen. Any order of the same samples, and any merging of shards, gives the same bits.
#pragma once

#include <map>

#include "deputy/graph/graph.h"
#include "deputy/quantize/distribution.h"
#include "deputy/quantize/place.h"

namespace deputy::quantize {

struct TensorStatistics {
  std::string name;
  Distribution values;

  // For an input of a layer with weights: the sum of each visit's channel means, in fixed point, where sums are exact.
  std::vector<int64_t> channel_sums;
  int64_t visits = 0;

  void add(std::span<const float> tensor);
  std::vector<double> channel_means() const;  // empty if they are unknown

  bool operator==(const TensorStatistics&) const = default;
};

struct Statistics {
  std::string model;  // its fingerprint()
  int64_t samples = 0;
  std::map<Place, TensorStatistics> tensors;

  Status merge(const Statistics& other);

  bool operator==(const Statistics&) const = default;
};

// Of a model's nodes and constants. Ranges, metadata and intermediate tensors do not change it.
std::string fingerprint(const Model& model);

std::string to_json(const Statistics& statistics);
Result<Statistics> parse_statistics(std::string_view json);

}  // namespace deputy::quantize
