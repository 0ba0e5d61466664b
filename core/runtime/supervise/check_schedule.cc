#include "deputy/runtime/supervise/check_schedule.h"

#include "deputy/platform/disk_cache.h"

namespace deputy {
namespace {

// A benchmark gives the same operands for ever, and some partitions have nothing but dull results.
constexpr int kMostWatchedRuns = 16, kMostChecks = 3;

uint64_t hash_of_values(const Overlay& overlay, std::span<const int32_t> tensors) {
  uint64_t hash = 0;
  for (const int tensor : tensors) {
    if (!overlay.is_constant(tensor)) hash = hash_of(overlay.bytes(tensor), hash);
  }
  return hash;
}

bool is_periodic(const Step& step) { return step.backend->policy().verify_every > 0; }

}  // namespace

bool CheckSchedule::is_alert(const BackendPolicy& policy) {
  if (!policy.verifier) return false;
  const int64_t earlier = runs_++;
  return policy.verify_every > 0 ? earlier % policy.verify_every == 0 : !is_settled_ && earlier < kMostWatchedRuns;
}

bool CheckSchedule::has_new_operands(const Overlay& overlay, const Step& step) {
  if (is_periodic(step)) return true;
  const uint64_t operands = hash_of_values(overlay, step.partition.inputs);
  return std::exchange(operands_, operands) != operands || checks_ == 0;
}

bool CheckSchedule::is_due(const Step& step) const { return is_periodic(step) || !was_telling_ || is_suspect_; }

CheckSchedule::Check CheckSchedule::decide(const Overlay& overlay, const Step& step) {
  if (is_periodic(step)) return Check::due;
  const uint64_t outputs = hash_of_values(overlay, step.partition.outputs);
  is_suspect_ = (std::exchange(outputs_, outputs) == outputs && checks_ > 0) || is_suspect_;
  if (is_suspect_) return Check::suspect;
  is_settled_ = was_telling_;
  return is_settled_ ? Check::none : Check::due;
}

void CheckSchedule::note_check(bool was_telling) {
  was_telling_ = was_telling;
  is_settled_ = ++checks_ >= kMostChecks;
}

}  // namespace deputy
