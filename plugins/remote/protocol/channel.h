// Messages over a stream. Each has a header of 16 bytes: a magic number, the protocol's version, its kind, and its
// body's size.
#pragma once

#include "deputy/platform/stream.h"
#include "deputy/remote/protocol/messages.h"

namespace deputy::remote {

// A worker that finds a terminal in place of the stream prints this, and the host recognizes it.
inline constexpr std::string_view kNoTerminal = "a worker takes no terminal";

// After any error the two ends are out of step, and the channel must not be used again. The end of the stream is an
// error with ErrorCode::unavailable.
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

  // The buffer grows only as the bytes arrive, so a wrong size in a header costs no memory.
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

}  // namespace deputy::remote
