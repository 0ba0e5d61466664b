// What the fence must know of the invoke to which a run belongs.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <map>
#include <optional>
#include <utility>

namespace deputy::conformance {

// While one lives, the fenced runs on its thread belong to it.
class FencedInvoke {
 public:
  FencedInvoke() : outer_(std::exchange(innermost(), this)) {}
  FencedInvoke(const FencedInvoke&) = delete;
  FencedInvoke& operator=(const FencedInvoke&) = delete;
  ~FencedInvoke() { innermost() = outer_; }

  static FencedInvoke* current() { return innermost(); }  // null if there is none

  // The backend's polls of is_cancelled count from 0, and the answer is yes from `poll` on. The host hears of it
  // through `cancel`, and only if a run then fails. So the results of a run that claims success can be checked.
  void cancel_at(int poll, std::function<void()> cancel) {
    first_cancelled_poll_ = poll;
    cancel_ = std::move(cancel);
  }

  int polls() const { return polls_; }

  // The rest is for the fence. A backend may poll from any thread.
  bool poll() {
    ++polls_;
    return is_cancelled();
  }
  bool is_cancelled() const { return first_cancelled_poll_ && polls_ > *first_cancelled_poll_; }
  void tell_host() const { cancel_(); }
  std::chrono::nanoseconds& time_in(const void* program) { return time_in_[program]; }

 private:
  static FencedInvoke*& innermost() {
    static thread_local FencedInvoke* invoke = nullptr;
    return invoke;
  }

  FencedInvoke* outer_;
  std::atomic<int> polls_ = 0;
  std::optional<int> first_cancelled_poll_;
  std::function<void()> cancel_;
  std::map<const void*, std::chrono::nanoseconds> time_in_;
};

}  // namespace deputy::conformance
