#pragma once

#include <chrono>

#include "deputy/runtime/host/overlay.h"
#include "deputy/runtime/report.h"

namespace deputy {

// Collects the spans of one invoke: those that a backend records, or else one for its whole partition.
class Profiler : public DeputyTimings {
 public:
  // Either of the last two may be null.
  Profiler(const Overlay& overlay, const Plan& report, Profile* profile, Observer* observer)
      : DeputyTimings{sizeof(DeputyTimings), on_record},
        overlay_(overlay),
        report_(report),
        profile_(profile != nullptr ? *profile : own_profile_),
        observer_(observer) {}

  void begin(int index, const std::string& backend);
  void end(bool ok);  // a failure leaves no span

 private:
  using Clock = std::chrono::steady_clock;
  int64_t now() const { return std::chrono::nanoseconds(Clock::now() - start_).count(); }

  static void on_record(DeputyTimings* self, const char* kernel, const int32_t* nodes, size_t count, int64_t begin,
                        int64_t end);

  const Overlay& overlay_;
  const Plan& report_;
  Profile own_profile_;
  Profile& profile_;
  Observer* observer_;
  Clock::time_point start_ = Clock::now();
  int partition_ = 0;
  const PartitionSummary* summary_ = nullptr;
  PartitionSummary substitute_;  // for a dynamic node that runs elsewhere than the report says so far
  size_t spans_before_ = 0;
  int64_t began_ = 0;
};

}  // namespace deputy
