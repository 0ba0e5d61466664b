#include "deputy/platform/exit_guard.h"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <bit>
#include <chrono>
#include <cstdlib>
#include <thread>

namespace deputy {
namespace {

// A driver that hangs must not keep the process alive.
constexpr auto kLongestWaitAtExit = std::chrono::seconds(10);

constinit std::atomic<bool> is_exiting = false;
constinit std::atomic<int> open_calls = 0;
constinit std::atomic<uint64_t> finished_calls = 0;
constinit thread_local int own_calls = 0;
constinit thread_local bool is_exiting_thread = false;

void wait_for_calls() {
  is_exiting_thread = true;
  if (is_exiting.exchange(true)) return;
  const auto deadline = std::chrono::steady_clock::now() + kLongestWaitAtExit;
  while (open_calls > own_calls && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

// A driver registers destructors as it loads and runs, and exit() calls the newest first, so a handler of ours may
// come too late. But before any of them it destroys its thread's own objects, and only exit() destroys the main one's.
class MainThreadWatch {
 public:
  ~MainThreadWatch() {
    if (gettid() == getpid()) wait_for_calls();
  }

#ifdef __clang__
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wexit-time-destructors"
#endif
  static void arm() { [[maybe_unused]] thread_local const MainThreadWatch watch; }
#ifdef __clang__
#pragma clang diagnostic pop
#endif
};

__attribute__((constructor(101))) void watch_for_exit() {
  MainThreadWatch::arm();
  pthread_atfork(nullptr, nullptr, [] { open_calls = own_calls; });
}

}  // namespace

ExitGuard::ExitGuard() {
  ++open_calls;
  is_admitted_ = !is_exiting || is_exiting_thread || own_calls > 0;
  ++own_calls;
  if (!is_exiting_thread) MainThreadWatch::arm();
}

ExitGuard::~ExitGuard() {
  // This serves an exit() on another thread. Drivers register most destructors in their first calls.
  if (std::has_single_bit(++finished_calls) && !is_exiting) std::atexit(wait_for_calls);
  --own_calls;
  --open_calls;
}

Status ExitGuard::check() const {
  DEPUTY_REQUIRE(is_admitted_, "the process is exiting");
  return {};
}

}  // namespace deputy
