// How far a backend's result may be from the oracle's.
#pragma once

#include <algorithm>
#include <cmath>

#include "deputy/accuracy/tolerances.h"
#include "deputy/graph/array.h"
#include "deputy/graph/tensor.h"

namespace deputy::accuracy {

// For each element of one tensor, in stored units.
struct Bound {
  double steps = 0;
  double share = 0;  // of the larger of 1 and the element's size

  bool is_capped = false;  // by the size of the largest element, so that it does not admit zeros for small floats

  double at(double value) const { return steps + share * std::max(1.0, std::abs(value)); }
  double cap_for(const arrays::Array& expected) const;
};

struct Accuracy {
  bool exact = false;  // quantized results may not be a step away
  bool half = false;   // floats may be stored in 16 bits
  Tolerances tolerances;
  bool is_half_assumed = false;  // nobody has asked for `half`, so it does not excuse the loss of a small signal

  double roundoff() const { return half ? 0x1p-11 : 0x1p-24; }

  // For a result of the operator `op` that sums `terms`.
  Bound bound(const Tensor& result, std::string_view op = {}, int64_t terms = 1) const;
};

// How far apart two arrays are, in the elements that are finite in both.
struct Distance {
  double largest = 0;
  double rms = 0;
  double bias = 0;  // the size of the mean difference

  void widen(const Distance& other, double factor);
};

Distance distance(const arrays::Array& a, const arrays::Array& b);

// What a result may have on top of its bound.
struct Allowance {
  Distance slack;                 // for rounding errors that have grown
  std::span<const double> truth;  // an element that is no further from this than the expected one is right
};

struct Difference {
  double largest = 0;  // infinite for a NaN or a wrong shape
  double ratio = 0;    // to what is allowed

  bool ok() const { return ratio <= 1; }
};

Difference compare(const arrays::Array& expected, const arrays::Array& actual, const Bound& bound,
                   const Allowance& allowance = {});

// For a comparison that has failed: "is wrong in 2 of 4 elements; at [1, 0] it is 9, but should be 3 within 3e-05".
std::string explain(const arrays::Array& expected, const arrays::Array& actual, const Bound& bound,
                    const Allowance& allowance = {});

// The error as a whole, which shows what a bound on each element lets through.
struct ErrorFigures {
  static constexpr double kMostDecibels = 200;  // stands for no error, and its negative for no signal or a NaN

  double snr_db = kMostDecibels;
  double mean = 0;     // these two are in stored units
  double largest = 0;  // infinite for a NaN or a wrong shape

  bool is_garbage() const { return snr_db < 3; }  // zeros would be about as good
};

ErrorFigures measure(const Tensor& tensor, const arrays::Array& expected, const arrays::Array& actual);

}  // namespace deputy::accuracy
