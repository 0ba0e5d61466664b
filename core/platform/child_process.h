// The one way to start a child process, to talk to it and to end it.
#pragma once

#include <memory>

#include "deputy/platform/descriptor.h"
#include "deputy/platform/stream.h"

namespace deputy {

// How a child ended.
struct ProcessEnd {
  std::string description;  // the rest of a sentence about it: "died of SIGSEGV", or "exited with status 7"
  bool was_killed = false;  // by ChildProcess::stop()
};

// A child that is connected to its parent by a stream. Destroying this object kills it. A process that has inherited
// the object through a fork leaves the child alone.
class ChildProcess {
 public:
  static constexpr int kSharedDescriptor = 3;

  // Runs a command, whose standard input and output are the stream. It inherits standard error and no other
  // descriptor, except that `shared`, if that is not -1, becomes its kSharedDescriptor.
  static Result<std::unique_ptr<ChildProcess>> spawn(const std::vector<std::string>& command, int shared = -1);

  struct ForkOptions {
    bool captures_output = false;  // its standard output and error are kept for output_tail()
    bool dumps_core = true;        // if the user's limits allow that
  };

  // Runs `body` in a fork of this process, which must have only one thread. The child exits when that returns, with
  // status 1 after an error, and runs no exit handlers. It is killed if its parent dies.
  static Result<std::unique_ptr<ChildProcess>> fork(const std::function<Status(const Stream&)>& body,
                                                    const ForkOptions& options);

  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess() { stop(); }

  const Stream& stream() const { return stream_; }

  // The stream does not always show this, since a process that the child has started may keep it open.
  bool has_ended() const;

  // Closes the stream, gives the child `grace` to end by itself, and then kills it. Later calls give the same answer.
  ProcessEnd stop(std::chrono::milliseconds grace = {});

  // The last bytes that the child has printed since clear_output(), if its output is captured.
  std::string output_tail(size_t size) const;
  void clear_output();

 private:
  explicit ChildProcess(Descriptor socket);

  Descriptor socket_;
  Stream stream_;
  Descriptor output_;
  int parent_;
  int id_ = -1;  // -1 once it has been stopped
  ProcessEnd end_;
};

// Splits a command into words at spaces, which single or double quotes protect. Nothing else is special, since no
// shell sees the words.
Result<std::vector<std::string>> split_command(std::string_view command);

}  // namespace deputy
