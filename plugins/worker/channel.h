// Messages over a stream. Each has a header of 16 bytes: a mark, the protocol's version, its kind, and its body's size.
#pragma once

#include <chrono>
#include <functional>
#include <optional>

#include "deputy/worker/messages.h"

namespace deputy::worker {

// How a worker's refusal begins, by which the host knows it.
inline constexpr std::string_view kNoTerminal = "a worker takes no terminal";

// How long to wait.
struct Patience {
  std::optional<std::chrono::steady_clock::time_point> deadline;
  std::function<bool()> is_cancelled;
  std::chrono::steady_clock::time_point expected;  // for the answer; it is watched for around then

  bool has_run_out() const { return deadline && std::chrono::steady_clock::now() >= *deadline; }
};

// After any error the stream is out of step, and must be given up. Its end has ErrorCode::unavailable.
class Channel {
 public:
  static constexpr uint64_t kLargestBody = uint64_t{1} << 36;

  // Neither descriptor becomes its own. Both stop blocking.
  Channel(int input, int output);

  template <class Message>
  Status send(const Message& message, const Patience& patience = {}) {
    outgoing_.resize(kHeaderSize);
    put(outgoing_, message);
    return flush(Message::kind, patience);
  }

  // Memory grows only as the bytes come.
  Result<Frame> receive(uint64_t largest_body = kLargestBody, const Patience& patience = {});

 private:
  static constexpr size_t kHeaderSize = 16;

  Status flush(Kind kind, const Patience& patience);
  Status fill(size_t size, const Patience& patience);
  Error explain_stray_text();

  int input_;
  int output_;
  bool is_socket_ = false;
  Buffer outgoing_;
  Buffer incoming_;
  size_t filled_ = 0;
  size_t used_ = 0;  // by the last message
};

}  // namespace deputy::worker
