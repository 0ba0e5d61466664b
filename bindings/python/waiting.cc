#include "waiting.h"

#include <cxxabi.h>
#include <unistd.h>

#include <atomic>
#include <thread>

#include "crossing.h"

namespace deputy::python {
namespace {

std::atomic<Interpreter*> interruptible = nullptr;
std::atomic<int> running_handlers = 0;
struct sigaction pythons_action;

void on_interrupt(int signal) {
  ++running_handlers;
  if (Interpreter* interpreter = interruptible) interpreter->cancel();
  --running_handlers;
  pythons_action.sa_handler(signal);
}

// The public module wraps these in enumerations, which takes longer than a small model does.
bool would_raise_keyboard_interrupt() {
  static const nb::handle module = nb::module_::import_("_signal").release();
  static const nb::handle get_handler = nb::object(module.attr("getsignal")).release();
  static const nb::handle default_handler = nb::object(module.attr("default_int_handler")).release();
  return get_handler(SIGINT).is(default_handler) && gettid() == getpid();
}

}  // namespace

void without_gil(const std::function<void()>& work) {
  PyThreadState* state = PyEval_SaveThread();
  work();
  try {
    PyEval_RestoreThread(state);
  } catch (const abi::__forced_unwind&) {
    // Python is exiting, and ends a daemon thread here. Unwinding would free its objects without the GIL.
    while (true) pause();
  }
}

CancelOnInterrupt::CancelOnInterrupt(Interpreter& interpreter) {
  if (interruptible != nullptr || !would_raise_keyboard_interrupt()) return;
  sigaction(SIGINT, nullptr, &pythons_action);
  const bool is_plain_function = (pythons_action.sa_flags & SA_SIGINFO) == 0 && pythons_action.sa_handler != SIG_DFL &&
                                 pythons_action.sa_handler != SIG_IGN;
  if (!is_plain_function) return;
  struct sigaction ours = pythons_action;
  ours.sa_handler = on_interrupt;
  interruptible = &interpreter;
  sigaction(SIGINT, &ours, nullptr);
  is_armed_ = true;
}

CancelOnInterrupt::~CancelOnInterrupt() {
  if (!is_armed_) return;
  sigaction(SIGINT, &pythons_action, nullptr);
  interruptible = nullptr;
  while (running_handlers > 0) std::this_thread::yield();  // one may be on another thread
}

}  // namespace deputy::python
