// Where an invoke's time goes, by kernel and by operator.
#pragma once

#include <string>
#include <vector>

#include "deputy/runtime/interpreter.h"

namespace deputy::bench {

// A time within an invoke, or within a measurement.
struct Interval {
  int64_t begin_ns = 0;
  int64_t end_ns = 0;

  int64_t duration_ns() const { return end_ns - begin_ns; }
};

struct Kernel {
  std::string backend;
  std::string name;
  int partition = 0;
  std::vector<int32_t> nodes;
  std::string ops;                           // "CONV_2D+ADD" where they were fused
  std::vector<std::vector<int32_t>> inputs;  // the shapes that its nodes read from outside, weights included
  std::vector<int32_t> output;               // the last node's first
  int64_t multiply_adds = 0;                 // of its convolutions and matrix products, if done directly
  bool has_integer_weights = false;
  int64_t bytes = 0;  // of what it reads from outside and of its output, as the model stores them
  std::vector<Interval> runs;

  int64_t median_ns() const;
};

struct OperatorTime {
  std::string ops;
  int kernels = 0;
  int64_t total_ns = 0;  // the sum of their medians
};

// Adds the spans of an invoke that began at `begin_ns` to their kernels, which stay in the order of their first runs.
void add_profile(std::vector<Kernel>& kernels, const Runner& runner, const Profile& profile, int64_t begin_ns);

// Where several kernels share nodes, as when one quantizes and the next multiplies, the one with the most nodes
// keeps the multiply-adds and bytes, or else the slowest.
void credit_work_once(std::vector<Kernel>& kernels);

std::vector<OperatorTime> by_operator(const std::vector<Kernel>& kernels);  // the slowest first

}  // namespace deputy::bench
