// How far a backend's result may be from the oracle's.
#pragma once

#include "deputy/accuracy/tolerances.h"
#include "deputy/graph/array.h"
#include "deputy/graph/tensor.h"

namespace deputy::accuracy {

struct Accuracy {
  bool exact = false;  // quantized results may not be a step away
  bool half = false;   // floats may be stored in 16 bits
  Tolerances tolerances;

  double roundoff() const { return half ? 0x1p-11 : 0x1p-24; }

  // For a float that sums `terms`, as a share of the larger of 1 and its size.
  double float_bound(int64_t terms) const;

  // In stored units, for an element of `tensor` that should be `value`.
  double bound(const Tensor& tensor, double value, int64_t terms) const;
};

struct Difference {
  double largest = 0;   // infinite for a NaN or a wrong shape
  double ratio = 0;     // the worst element's, to its bound
  std::string message;  // if that is above 1

  bool ok() const { return ratio <= 1; }
};

// `slack` is added to each element's bound.
Difference compare(const Tensor& tensor, const arrays::Array& expected, const arrays::Array& actual,
                   const Accuracy& accuracy, int64_t terms, double slack = 0);

// The largest distance between elements that are finite in both.
double distance(const arrays::Array& a, const arrays::Array& b);

}  // namespace deputy::accuracy
