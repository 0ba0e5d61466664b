// Runs tasks in forked processes, so that one that crashes or hangs costs only itself. The time limit is for
// each TimedCall that a task makes, as the fence does for every call into a backend, and not for the task.
#pragma once

#include <functional>
#include <memory>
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

class TaskRunner;

// One forked process that serves request after request. It is forked for the first request, and anew for the next one
// after it dies, so `work` sees this process's memory as it is then. This process must have only one thread.
class Child {
 public:
  Child(double timeout_seconds, std::function<Result<Message>(const Message&)> work);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  // An error from `work` is this call's error, and the process lives on.
  Result<Reply> ask(const Message& request);

 private:
  std::unique_ptr<TaskRunner> runner_;
};

// work(index) runs in one of `jobs` children, each of which takes task after task until it dies. on_reply() runs in
// this process, which must have only one thread. An error from `work` ends the whole run.
Status run_in_children(int count, int jobs, double timeout_seconds, const std::function<Result<Message>(int)>& work,
                       const std::function<void(int, const Reply&)>& on_reply);

}  // namespace deputy::conformance
