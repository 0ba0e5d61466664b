#include "deputy/autotune/timing.h"

#include <chrono>

#include "deputy/platform/denormals.h"

namespace deputy::autotune {
namespace {

constexpr int kFewestRounds = 3, kMostRounds = 30;
constexpr int64_t kEnoughNs = 20'000'000;
constexpr int64_t kClearRatio = 4;  // at which long runs need not be repeated

Result<int64_t> time_of(Trial& trial, const Clock& clock, std::span<Step> steps) {
  const int64_t begin = clock();
  DEPUTY_TRY(trial.repeat(steps));
  return clock() - begin;
}

Result<Times> take_turns(Trial& trial, const Clock& clock, std::span<Step> steps, std::span<Step> baseline) {
  const FlushDenormals as_in_an_invoke;
  DEPUTY_TRY(trial.lay_out(baseline));
  DEPUTY_TRY(trial.lay_out(steps));
  DEPUTY_TRY(trial.repeat(baseline).within("could not be timed, as made-up inputs do not suit the nodes"));
  DEPUTY_TRY(trial.repeat(steps).within("failed to run"));
  Times best;
  int64_t spent = 0;
  for (int round = 1; round <= kMostRounds; ++round) {
    const int64_t theirs = DEPUTY_TRY(time_of(trial, clock, baseline));
    const int64_t ours = DEPUTY_TRY(time_of(trial, clock, steps).within("failed to run"));
    best = {std::min(best.ns, ours), std::min(best.baseline_ns, theirs)};
    spent += ours + theirs;
    const bool is_clear = std::min(best.ns, best.baseline_ns) > kEnoughNs &&
                          std::max(best.ns, best.baseline_ns) > kClearRatio * std::min(best.ns, best.baseline_ns);
    if (is_clear || (round >= kFewestRounds && spent > kEnoughNs)) break;
  }
  return best;
}

}  // namespace

int64_t steady_time() { return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count(); }

Result<Times> time_both(Trial& trial, const Clock& clock, std::span<Step> steps, std::span<Step> baseline) {
  Result<Times> times = take_turns(trial, clock, steps, baseline);
  trial.clear();
  return times;
}

}  // namespace deputy::autotune
