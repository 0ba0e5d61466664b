// Long calls: other Python threads run meanwhile, and Ctrl-C ends them.
#pragma once

#include <csignal>
#include <functional>

#include "deputy/runtime/interpreter.h"

namespace deputy::python {

// `work` must not throw.
void without_gil(const std::function<void()>& work);

// While it lives, SIGINT cancels the interpreter before Python hears of it. That is so only where Python is going to
// raise KeyboardInterrupt in this thread: an application that handles the signal itself expects its invoke to finish.
class CancelOnInterrupt {
 public:
  explicit CancelOnInterrupt(Interpreter& interpreter);
  ~CancelOnInterrupt();
  CancelOnInterrupt(const CancelOnInterrupt&) = delete;
  CancelOnInterrupt& operator=(const CancelOnInterrupt&) = delete;

 private:
  bool is_armed_ = false;
};

}  // namespace deputy::python
