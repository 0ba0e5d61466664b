// The time limit on each call into a backend. A child process notes its calls in memory that it shares with its
// parent, which can then tell a backend that hangs from a task that is merely long.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "deputy/platform/guarded_pages.h"

namespace deputy::conformance {

// `loop` is a run that one invoke repeats. Its turns share one limit, since a wrong value can make a loop endless.
enum class BackendCall { load, create, claim, compile, run, loop, release, destroy };

// The parent's side. Make it before the fork.
class CallTimer {
 public:
  CallTimer();

  // In the child: from now on, its TimedCalls are noted here.
  void attach() const;

  void begin_task() const;

  // Says which call, on any of the child's threads, has lasted longer than the limit.
  std::optional<std::string> find_hang(double limit_seconds) const;

 private:
  GuardedPages memory_;
};

struct CallSlot;

// A call lasts as long as this object. In a process without a timer it does nothing.
class TimedCall {
 public:
  explicit TimedCall(BackendCall call, std::chrono::nanoseconds already_spent = {});
  TimedCall(const TimedCall&) = delete;
  TimedCall& operator=(const TimedCall&) = delete;
  ~TimedCall();

  // The time of a call stands still while the host works for the backend.
  class Pause {
   public:
    explicit Pause(const TimedCall& call);
    Pause(const Pause&) = delete;
    Pause& operator=(const Pause&) = delete;
    ~Pause();

   private:
    CallSlot* slot_;
    int64_t began_;
  };

 private:
  CallSlot* slot_ = nullptr;
};

template <class Work>
auto timed(BackendCall call, const Work& work) {
  const TimedCall timing(call);
  return work();
}

}  // namespace deputy::conformance
