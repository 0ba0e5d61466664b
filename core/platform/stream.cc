#include "deputy/platform/stream.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

namespace deputy {
namespace {

// Waits between the attempts of one read or write.
class Poller {
 public:
  Poller(int descriptor, short event, const WaitOptions& options) : wanted_{descriptor, event}, options_(options) {}

  // `result` is that of an attempt which moved no bytes.
  Status wait(ssize_t result) {
    if (result == 0 || (errno != EAGAIN && errno != EINTR))
      return Error("the connection ended").with_code(ErrorCode::unavailable);
    const auto now = std::chrono::steady_clock::now();
    const std::chrono::nanoseconds early = options_.expected - kSpinAroundExpected - now;
    if (now < spin_until_ || (early.count() <= 0 && early > -2 * kSpinAroundExpected)) {
      sched_yield();
    } else if (early.count() > 0) {
      const timespec limit{0, std::min<std::chrono::nanoseconds>(early, kLongestSleep).count()};
      ppoll(&wanted_, 1, &limit, nullptr);
    } else {
      poll(&wanted_, 1, options_.deadline || options_.is_cancelled ? static_cast<int>(kLongestSleep.count()) : -1);
    }
    return options_.check();
  }

 private:
  // Waking a sleeping process takes longer than a small partition runs, so each wait spins for a while first.
  static constexpr std::chrono::microseconds kSpinAtFirst{200};
  static constexpr std::chrono::milliseconds kSpinAroundExpected{1};
  static constexpr std::chrono::milliseconds kLongestSleep{10};  // between checks of the deadline and of cancellation

  pollfd wanted_;
  const WaitOptions& options_;
  std::chrono::steady_clock::time_point spin_until_ = std::chrono::steady_clock::now() + kSpinAtFirst;
};

}  // namespace

Status WaitOptions::check() const {
  if (is_cancelled && is_cancelled()) return Error("it was cancelled").with_code(ErrorCode::cancelled);
  DEPUTY_REQUIRE(!has_timed_out(), "no answer came in time");
  return {};
}

Stream::Stream(int input, int output) : input_(input), output_(output) {
  for (const int descriptor : {input, output}) fcntl(descriptor, F_SETFL, fcntl(descriptor, F_GETFL) | O_NONBLOCK);
  struct stat facts {};
  is_socket_ = fstat(output, &facts) == 0 && S_ISSOCK(facts.st_mode);
}

Status Stream::write(Bytes bytes, const WaitOptions& wait) const {
  Poller poller(output_, POLLOUT, wait);
  while (!bytes.empty()) {
    const ssize_t sent = is_socket_ ? send(output_, bytes.data(), bytes.size(), MSG_NOSIGNAL)
                                    : ::write(output_, bytes.data(), bytes.size());
    if (sent > 0) bytes = bytes.subspan(sent);
    if (!bytes.empty()) DEPUTY_TRY(sent > 0 ? wait.check() : poller.wait(sent));
  }
  return {};
}

Result<size_t> Stream::read_some(std::span<std::byte> buffer, const WaitOptions& wait) const {
  Poller poller(input_, POLLIN, wait);
  while (true) {
    const ssize_t count = read(input_, buffer.data(), buffer.size());
    if (count > 0) return static_cast<size_t>(count);
    DEPUTY_TRY(poller.wait(count));
  }
}

Status Stream::read_exactly(std::span<std::byte> buffer, const WaitOptions& wait) const {
  while (!buffer.empty()) {
    buffer = buffer.subspan(DEPUTY_TRY(read_some(buffer, wait)));
    if (!buffer.empty()) DEPUTY_TRY(wait.check());
  }
  return {};
}

Status Stream::write_block(Bytes bytes, const WaitOptions& wait) const {
  const uint64_t size = bytes.size();
  DEPUTY_TRY(write(std::as_bytes(std::span(&size, 1)), wait));
  return write(bytes, wait);
}

Result<std::vector<std::byte>> Stream::read_block(const WaitOptions& wait) const {
  uint64_t size = 0;
  DEPUTY_TRY(read_exactly(std::as_writable_bytes(std::span(&size, 1)), wait));
  std::vector<std::byte> block;
  while (block.size() < size) {
    const size_t filled = block.size();
    block.resize(std::min<uint64_t>(size, std::max<size_t>(2 * filled, 65536)));
    DEPUTY_TRY(read_exactly(std::span(block).subspan(filled), wait));
  }
  return block;
}

std::vector<bool> wait_for_input(std::span<const Stream* const> streams, std::chrono::milliseconds limit) {
  std::vector<pollfd> polled;
  for (const Stream* stream : streams) polled.push_back({stream != nullptr ? stream->input() : -1, POLLIN, 0});
  poll(polled.data(), polled.size(), static_cast<int>(limit.count()));
  std::vector<bool> is_ready;
  for (const pollfd& entry : polled) is_ready.push_back(entry.revents != 0);
  return is_ready;
}

}  // namespace deputy
