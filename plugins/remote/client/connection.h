#pragma once

#include <memory>

#include "deputy/platform/child_process.h"
#include "deputy/platform/fork.h"
#include "deputy/platform/shared_memory.h"
#include "deputy/remote/protocol/channel.h"

namespace deputy::remote {

// How to start a worker.
struct WorkerOptions {
  std::vector<std::string> command;
  bool shares_memory = false;  // otherwise tensors travel in the messages
  int timeout_ms = 0;          // for each call; 0 for none
  Hello hello;
};

// What may happen during one call.
struct CallOptions {
  uint64_t largest_reply = uint64_t{1} << 26;
  std::function<Status(const Frame&, const WaitOptions&)> serve;  // answers a worker's question by send()
  std::function<bool()> is_cancelled;
  std::chrono::steady_clock::duration expected_time{};  // how long it takes, if that is known
};

// The host's connection to a worker that has loaded the backend. The worker ends with it.
class Connection {
 public:
  // If the worker refuses the Hello, `refusal` gets its answer.
  static Result<std::unique_ptr<Connection>> open(const WorkerOptions& worker, Failure* refusal = nullptr);

  ~Connection();

  // A forked child must not use the connection: the worker, the socket and the shared memory are the parent's.
  bool is_inherited() const { return stamp_.is_inherited(); }
  bool is_alive() const { return process_ != nullptr && !is_inherited(); }
  bool has_timed_out() const { return has_timed_out_; }
  const Welcome& welcome() const { return welcome_; }
  SharedMemory* memory() { return memory_ ? &*memory_ : nullptr; }

  // Sends a request and reads the reply. If the backend fails, the worker stays alive; any other error ends it.
  template <class Request, class Reply>
  Status call(const Request& request, Reply& reply, const CallOptions& options = {}) {
    DEPUTY_REQUIRE(is_alive(), "its worker is gone");
    const WaitOptions wait = start_waiting(options);
    const Result<Frame> frame = await(channel_->send(request, wait), options, wait);
    if (!frame.ok()) return frame.error();
    const Status read = frame->read(reply);
    return read.ok() ? read : terminate(read.error());
  }

  template <class Message>
  Status send(const Message& message, const WaitOptions& wait) {
    return channel_->send(message, wait);
  }

  // Ends the worker, and returns an error that says why and how it ended.
  Error terminate(const Error& cause);

 private:
  WaitOptions start_waiting(const CallOptions& options) const;
  Result<Frame> await(const Status& sent, const CallOptions& options, const WaitOptions& wait);

  ProcessStamp stamp_;
  int timeout_ms_ = 0;
  bool has_timed_out_ = false;
  std::optional<SharedMemory> memory_;
  std::unique_ptr<ChildProcess> process_;
  std::optional<Channel> channel_;
  Welcome welcome_;
  Failure last_failure_;
};

}  // namespace deputy::remote
