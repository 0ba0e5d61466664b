// Start-up, latency, memory and a profile of one model on one list of backends.
#pragma once

#include <string>
#include <vector>

#include "deputy/bench/kernels.h"
#include "deputy/bench/statistics.h"
#include "deputy/data/inputs.h"
#include "deputy/registry/deputy.h"

namespace deputy::bench {

struct Repetitions {
  int warmup = 3;  // invokes after the first that are not timed
  int runs = 0;    // timed invokes; 0 for as many as take `seconds`, and at least kLeastRuns
  double seconds = 1;

  static constexpr int kLeastRuns = 5;
  static constexpr int kMostRuns = 1'000'000;
};

struct Job {
  std::string model_path;
  std::string signature;  // empty for the main graph
  InterpreterOptions options;
  std::vector<data::Input> inputs;
  Repetitions repetitions;
};

// Intervals count from the start of loading.
struct Measurement {
  Interval load;
  Interval prepare;  // creating the backends, placing and compiling nodes, laying out memory
  Interval first_invoke;
  Latency latency;
  int64_t peak_memory = 0;  // bytes by which the process had grown at most, when the warm-up ended
  int64_t arena_size = 0;
  std::vector<std::string> node_backends;
  std::vector<Event> events;

  // From further invokes, so that the profile's own cost stays out of `latency`.
  std::vector<Interval> profiled_invokes;
  std::vector<Kernel> kernels;
};

// In this process, whose past shows in the start-up and the memory.
Result<Measurement> measure(const Job& job, const Registry& registry);

// In a child process, so that no measurement inherits another's heap, plugins or threads, and a crash is an error.
// Call it while this process has one thread.
Result<Measurement> measure_isolated(const Job& job, const Registry& registry);

// Whether the model can be allocated for inputs of these shapes. That too is tried in a child process.
Status allocate_isolated(const std::shared_ptr<const Model>& model, const Signature* signature,
                         const InterpreterOptions& options, const std::vector<Shape>& shapes, const Registry& registry);

}  // namespace deputy::bench
