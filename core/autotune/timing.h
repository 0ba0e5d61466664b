#pragma once

#include "deputy/runtime/plan/trial.h"

namespace deputy::autotune {

struct Times {
  int64_t ns = INT64_MAX;
  int64_t baseline_ns = INT64_MAX;
};

using Clock = std::function<int64_t()>;  // nanoseconds

int64_t steady_time();

// The best of several runs of each, in turns, so that a busy machine slows neither more than the other.
Result<Times> time_both(Trial& trial, const Clock& clock, std::span<Step> steps, std::span<Step> baseline);

}  // namespace deputy::autotune
