#pragma once

#include <atomic>

namespace deputy {

// What the lambda `make` returns, made on first use and never destroyed. It stands in for a static variable, which
// exit() destroys while other threads read it, and whose lock a forked child waits for in vain if the parent was
// initializing it. Threads that come at once may each call `make`, and all get the first result.
template <class Make>
auto& immortal(const Make& make) {
  using T = decltype(make());
  static constinit std::atomic<T*> shared = nullptr;
  T* first = shared.load(std::memory_order_acquire);
  if (first != nullptr) return *first;
  T* own = new T(make());
  if (shared.compare_exchange_strong(first, own, std::memory_order_acq_rel)) return *own;
  delete own;
  return *first;
}

}  // namespace deputy
