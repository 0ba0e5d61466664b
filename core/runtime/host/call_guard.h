#pragma once

#include "deputy/platform/exit_guard.h"
#include "deputy/platform/fork.h"

namespace deputy {

// Keeps the host's calls away from a backend's instance, and from its programs, when they are not safe to make.
class CallGuard {
 public:
  CallGuard() = default;  // lets every call through
  CallGuard(bool ends_at_fork, bool ends_at_exit) : ends_at_fork_(ends_at_fork), ends_at_exit_(ends_at_exit) {}

  // Then its threads are gone, and its devices and connections are the parent's. Not even its memory is freed.
  bool is_inherited() const { return ends_at_fork_ && stamp_.is_inherited(); }

  // `call` returns a Status.
  template <class Call>
  Status operator()(const Call& call) const {
    DEPUTY_REQUIRE(!is_inherited(), "it belongs to the process from which this one was forked");
    if (!ends_at_exit_) return call();
    const ExitGuard guard;
    DEPUTY_TRY(guard.check());
    return call();
  }

  void destroy(void (*destructor)(void*), void* object) const {
    static_cast<void>((*this)([&] {
      destructor(object);
      return Status();
    }));
  }

 private:
  bool ends_at_fork_ = false;
  bool ends_at_exit_ = false;
  ProcessStamp stamp_;
};

}  // namespace deputy
