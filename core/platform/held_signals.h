#pragma once

namespace deputy {

// While it exists, the signals that would end the process are only recorded, so that it can clean up first. They still
// interrupt a call that waits, such as a write to a full pipe. Only one may exist at a time.
class HeldSignals {
 public:
  HeldSignals();
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;
  ~HeldSignals();

  // Whether the last signal asks the process to stop, as Ctrl-C does. One that comes with a failed write does not,
  // since that write's error says more.
  static bool asks_to_stop();

  static bool caught_broken_pipe();

  // Raises the last signal again. Call it once the object is gone.
  static void raise_caught();
};

}  // namespace deputy
