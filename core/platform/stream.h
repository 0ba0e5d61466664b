// Bytes to and from another process, with time limits.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <vector>

#include "deputy/base/bytes.h"
#include "deputy/base/result.h"

namespace deputy {

// How a read or write waits for the other end. By default it waits without a limit.
struct WaitOptions {
  std::optional<std::chrono::steady_clock::time_point> deadline;
  std::function<bool()> is_cancelled;
  // When the data is likely to come. The wait spins around that time, since waking from sleep would delay the answer.
  std::chrono::steady_clock::time_point expected;

  bool has_timed_out() const { return deadline && std::chrono::steady_clock::now() >= *deadline; }

  // An error if the wait must end. A cancellation has ErrorCode::cancelled.
  Status check() const;
};

// When the other end has closed the stream, a call fails with ErrorCode::unavailable. Writing to a socket never raises
// SIGPIPE, which is the application's to handle.
class Stream {
 public:
  // It does not own the descriptors, which may be the same one. It makes both non-blocking.
  Stream(int input, int output);

  int input() const { return input_; }

  Status write(Bytes bytes, const WaitOptions& wait = {}) const;

  // Waits for at least one byte, and returns how many it has put into `buffer`.
  Result<size_t> read_some(std::span<std::byte> buffer, const WaitOptions& wait = {}) const;

  // A block is a size and that many bytes. The reader's memory grows only as they arrive, so a wrong size costs none.
  Status write_block(Bytes bytes, const WaitOptions& wait = {}) const;
  Result<std::vector<std::byte>> read_block(const WaitOptions& wait = {}) const;

 private:
  Status read_exactly(std::span<std::byte> buffer, const WaitOptions& wait) const;

  int input_;
  int output_;
  bool is_socket_ = false;
};

// Waits until one of the streams has data or is closed, or the time is up. Returns for each whether a read would
// return at once. A null stream is ignored.
std::vector<bool> wait_for_input(std::span<const Stream* const> streams, std::chrono::milliseconds limit);

}  // namespace deputy
