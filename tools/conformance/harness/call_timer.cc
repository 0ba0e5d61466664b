#include "deputy/conformance/harness/call_timer.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <new>

#include "deputy/base/format.h"

namespace deputy::conformance {

struct CallSlot {
  std::atomic<bool> is_taken;
  std::atomic<bool> is_running;  // set once the fields below are
  std::atomic<BackendCall> call;
  std::atomic<int64_t> began;
  std::atomic<int> pauses;
};

namespace {

// A backend can wreck its process so that it stops between two calls. No oracle takes this long for a model.
constexpr double kSecondsBetweenCalls = 3600;

struct CallTable {
  std::array<CallSlot, 64> slots;  // one for each interpreter that is in use at the same time
  std::atomic<int64_t> last_progress;
};

CallTable* attached_calls = nullptr;

CallTable& calls_in(const GuardedPages& memory) { return *reinterpret_cast<CallTable*>(memory.bytes().data()); }

// All processes have the same steady clock.
int64_t steady_nanoseconds() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

std::string_view call_name(BackendCall call) {
  switch (call) {
    case BackendCall::load: return "loading the backend";
    case BackendCall::create: return "a call to create";
    case BackendCall::claim: return "a call to claim";
    case BackendCall::compile: return "a call to compile";
    case BackendCall::run: return "a call to run";
    case BackendCall::loop: return "a loop of calls to run";
    case BackendCall::release: return "a call to release";
    case BackendCall::destroy: return "a call to destroy";
  }
  return "a call";  // the child has written over the table
}

}  // namespace

CallTimer::CallTimer() : memory_(sizeof(CallTable), GuardedPages::AtFork::shared) {
  new (memory_.bytes().data()) CallTable();
}

void CallTimer::attach() const { attached_calls = &calls_in(memory_); }

void CallTimer::begin_task() const { calls_in(memory_).last_progress = steady_nanoseconds(); }

std::optional<std::string> CallTimer::find_hang(double limit_seconds) const {
  const CallTable& table = calls_in(memory_);
  // The time is read first, so that a call which ends meanwhile cannot seem longer than it was.
  const auto seconds_since = [now = steady_nanoseconds()](int64_t then) {
    return static_cast<double>(now - then) / 1e9;
  };
  for (const CallSlot& slot : table.slots) {
    if (slot.is_running && slot.pauses == 0 && seconds_since(slot.began) > limit_seconds)
      return format("{} did not end in {} s", call_name(slot.call), limit_seconds);
  }
  const double longest = std::max(kSecondsBetweenCalls, 2 * limit_seconds);
  if (seconds_since(table.last_progress) <= longest) return std::nullopt;
  return format("nothing called the backend for {} s", longest);
}

TimedCall::TimedCall(BackendCall call, std::chrono::nanoseconds already_spent) {
  if (attached_calls == nullptr) return;
  const int64_t now = steady_nanoseconds();
  attached_calls->last_progress = now;
  for (CallSlot& slot : attached_calls->slots) {
    if (slot.is_taken.exchange(true)) continue;
    slot.call = call;
    slot.began = now - already_spent.count();
    slot.is_running = true;
    slot_ = &slot;
    break;
  }
}

TimedCall::~TimedCall() {
  if (slot_ == nullptr) return;
  attached_calls->last_progress = steady_nanoseconds();
  slot_->is_running = false;
  slot_->is_taken = false;
}

TimedCall::Pause::Pause(const TimedCall& call) : slot_(call.slot_), began_(steady_nanoseconds()) {
  if (slot_ != nullptr) ++slot_->pauses;
}

TimedCall::Pause::~Pause() {
  if (slot_ == nullptr) return;
  slot_->began += steady_nanoseconds() - began_;
  --slot_->pauses;
}

}  // namespace deputy::conformance
