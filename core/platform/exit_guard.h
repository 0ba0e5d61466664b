#pragma once

#include "deputy/base/result.h"

namespace deputy {

// exit() destroys the static objects of plugins and their drivers while other threads may be inside them. So it first
// waits for the calls that hold a guard, and other threads can start no more. The exiting thread itself still can.
class ExitGuard {
 public:
  ExitGuard();
  ~ExitGuard();
  ExitGuard(const ExitGuard&) = delete;
  ExitGuard& operator=(const ExitGuard&) = delete;

  // An error if the call must not be made.
  Status check() const;

 private:
  bool is_admitted_;
};

}  // namespace deputy
