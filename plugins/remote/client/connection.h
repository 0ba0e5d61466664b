#pragma once

#include <memory>

#include "deputy/platform/child_process.h"
#include "deputy/platform/fork.h"
#include "deputy/platform/shared_memory.h"
#include "deputy/worker/channel.h"

namespace deputy::worker {

struct Route {
  std::vector<std::string> command;
  bool shares_memory = false;  // else tensors travel in the messages
  int timeout_ms = 0;          // for each call; 0 for none
  Hello hello;
};

// How one call is waited for.
struct Manner {
  uint64_t largest_reply = uint64_t{1} << 26;
  std::function<Status(const Frame&, const WaitOptions&)> serve;  // the worker's own questions, through Link::send()
  std::function<bool()> is_cancelled;
  std::chrono::steady_clock::duration usual{};  // how long it takes, if that is known
};

// A worker that has loaded the backend.
class Link {
 public:
  // `refusal` gets the worker's own failure, if that is the error.
  static Result<std::unique_ptr<Link>> open(const Route& route, Failure* refusal = nullptr);

  ~Link();

  // To a forked child the worker is gone: it is the parent's, and so are the socket and the shared memory.
  bool is_inherited() const { return stamp_.is_inherited(); }
  bool is_alive() const { return process_ != nullptr && !is_inherited(); }
  bool has_timed_out() const { return has_timed_out_; }
  const Welcome& welcome() const { return welcome_; }
  SharedMemory* region() { return region_ ? &*region_ : nullptr; }

  // The backend's failure leaves the worker alive. Any other error has ended it.
  template <class Request, class Reply>
  Status ask(const Request& request, Reply& reply, const Manner& manner = {}) {
    DEPUTY_REQUIRE(is_alive(), "its worker is gone");
    const WaitOptions wait = start_waiting(manner);
    const Result<Frame> frame = await(channel_->send(request, wait), manner, wait);
    if (!frame.ok()) return frame.error();
    const Status read = frame->read(reply);
    return read.ok() ? read : give_up(read.error());
  }

  template <class Message>
  Status send(const Message& message, const WaitOptions& wait) {
    return channel_->send(message, wait);
  }

  // Ends the worker, and tells how it went.
  Error give_up(const Error& cause);

 private:
  WaitOptions start_waiting(const Manner& manner) const;
  Result<Frame> await(const Status& sent, const Manner& manner, const WaitOptions& wait);

  ProcessStamp stamp_;
  int timeout_ms_ = 0;
  bool has_timed_out_ = false;
  std::optional<SharedMemory> region_;
  std::unique_ptr<ChildProcess> process_;
  std::optional<Channel> channel_;
  Welcome welcome_;
  Failure last_failure_;
};

}  // namespace deputy::worker
