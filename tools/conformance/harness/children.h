// Runs tasks in forked processes, so that one that crashes or hangs costs only itself.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "deputy/base/result.h"

namespace deputy::conformance {

using Message = std::vector<std::string>;

struct Reply {
  Message message;
  std::string death;  // if there is no message: how the process ended, and what it printed last
  double seconds = 0;
};

// work(index) runs in one of `jobs` children, each of which takes task after task until it dies. on_reply() runs in
// this process, which must have only one thread. An error from `work` ends the whole run.
Status run_in_children(int count, int jobs, double timeout_seconds, const std::function<Result<Message>(int)>& work,
                       const std::function<void(int, const Reply&)>& on_reply);

}  // namespace deputy::conformance
