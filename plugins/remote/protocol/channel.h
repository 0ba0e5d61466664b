// Messages over a stream. Each has a header of 16 bytes: a mark, the protocol's version, its kind, and its body's size.
#pragma once

#include "deputy/platform/stream.h"
#include "deputy/worker/messages.h"

namespace deputy::worker {

// How a worker's refusal begins, by which the host knows it.
inline constexpr std::string_view kNoTerminal = "a worker takes no terminal";

// After any error the stream is out of step, and must be given up. Its end has ErrorCode::unavailable.
class Channel {
 public:
  static constexpr uint64_t kLargestBody = uint64_t{1} << 36;

  explicit Channel(Stream stream) : stream_(stream) {}

  template <class Message>
  Status send(const Message& message, const WaitOptions& wait = {}) {
    outgoing_.resize(kHeaderSize);
    put(outgoing_, message);
    return flush(Message::kind, wait);
  }

  // Memory grows only as the bytes come.
  Result<Frame> receive(uint64_t largest_body = kLargestBody, const WaitOptions& wait = {});

 private:
  static constexpr size_t kHeaderSize = 16;

  Status flush(Kind kind, const WaitOptions& wait);
  Status fill(size_t size, const WaitOptions& wait);
  Error explain_stray_text();

  Stream stream_;
  Buffer outgoing_;
  Buffer incoming_;
  size_t filled_ = 0;
  size_t used_ = 0;  // by the last message
};

}  // namespace deputy::worker
