#include "deputy/bench/measure.h"

#include <algorithm>

#include "deputy/base/math.h"
#include "deputy/data/feed.h"
#include "deputy/data/signature.h"
#include "deputy/platform/process_memory.h"

namespace deputy::bench {
namespace {

constexpr int64_t kMostProfiledRuns = 51;

Result<Latency> time_invokes(Runner& runner, const Repetitions& repetitions) {
  std::vector<int64_t> samples;
  const Stopwatch total;
  const auto wants_more = [&] {
    if (repetitions.runs > 0) return std::ssize(samples) < repetitions.runs;
    const bool has_time = static_cast<double>(total.elapsed_ns()) < repetitions.seconds * 1e9;
    return samples.size() < Repetitions::kLeastRuns || (has_time && samples.size() < Repetitions::kMostRuns);
  };
  while (wants_more()) {
    const Stopwatch watch;
    DEPUTY_TRY(runner.invoke());
    samples.push_back(watch.elapsed_ns());
  }
  return summarize(std::move(samples));
}

Status profile_invokes(Runner& runner, const Stopwatch& clock, Measurement& result) {
  Profile profile;
  for (int64_t run = 0; run < std::min(ceil_div(result.latency.runs, 2), kMostProfiledRuns); ++run) {
    profile.clear();
    const int64_t begin_ns = clock.elapsed_ns();
    DEPUTY_TRY(runner.invoke(&profile));
    result.profiled_invokes.push_back({begin_ns, clock.elapsed_ns()});
    add_profile(result.kernels, runner, profile, begin_ns);
  }
  credit_work_once(result.kernels);
  return {};
}

}  // namespace

Result<Measurement> measure(const Job& job, const Registry& registry) {
  Measurement result;
  const int64_t memory_before = resident_memory();
  const Stopwatch clock;
  const auto model = DEPUTY_TRY(load_model(job.model_path));
  result.load = {0, clock.elapsed_ns()};
  const auto interpreter = DEPUTY_TRY(create_interpreter(model, job.options, registry));
  Runner runner = DEPUTY_TRY(data::runner_for(*interpreter, DEPUTY_TRY(data::find_signature(*model, job.signature))));
  DEPUTY_TRY(data::feed(runner, job.inputs));
  result.prepare = {result.load.end_ns, clock.elapsed_ns()};
  DEPUTY_TRY(runner.invoke());
  result.first_invoke = {result.prepare.end_ns, clock.elapsed_ns()};

  for (int run = 0; run < job.repetitions.warmup; ++run) DEPUTY_TRY(runner.invoke());
  result.peak_memory = peak_resident_memory() - memory_before;  // before our own samples take any
  result.latency = DEPUTY_TRY(time_invokes(runner, job.repetitions));
  DEPUTY_TRY(profile_invokes(runner, clock, result));

  result.arena_size = static_cast<int64_t>(interpreter->arena_size());
  for (const NodePlacement& node : runner.plan().nodes) result.node_backends.push_back(node.backend);
  result.events = interpreter->events();
  return result;
}

}  // namespace deputy::bench
