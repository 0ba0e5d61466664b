#include "deputy/worker/channel.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>

namespace deputy::worker {
namespace {

using namespace std::chrono_literals;

constexpr uint32_t kMark = 0x6B577044;           // "DpWk", on a little-endian machine
constexpr size_t kKeptBytes = size_t{16} << 20;  // a buffer that a model has swollen past this is given back

// Waking a sleeper takes longer than a small partition does, so each end first asks again for a while.
constexpr auto kEagerness = 200us;
constexpr auto kWatch = 1ms;  // before and after an answer is due
constexpr int kNapMs = 10;

struct Header {
  uint32_t mark = kMark;
  uint16_t version = kProtocolVersion;
  uint16_t kind = 0;
  uint64_t size = 0;
};

std::string_view text_of(const Buffer& buffer, size_t size) {
  return {reinterpret_cast<const char*>(buffer.data()), size};
}

// Whether a terminal has sent back our greeting. By default it spells out control characters, as in "DpWk^A^@".
bool is_echo(std::string_view received, const Buffer& sent) {
  Header last;
  if (sent.size() >= sizeof last) std::memcpy(static_cast<void*>(&last), sent.data(), sizeof last);
  if (last.kind != static_cast<uint16_t>(Kind::hello)) return false;
  const std::string_view start = text_of(sent, offsetof(Header, size));
  return received.starts_with(start) || received.starts_with(format("{}^", start.substr(0, sizeof kMark)));
}

class Waiter {
 public:
  Waiter(int descriptor, short event, const Patience& patience) : wanted_{descriptor, event}, patience_(patience) {}

  // After a read or write that moved nothing.
  Status wait(ssize_t result) {
    if (result == 0 || (errno != EAGAIN && errno != EINTR))
      return Error("the connection ended").with_code(ErrorCode::unavailable);
    const auto now = std::chrono::steady_clock::now();
    const std::chrono::nanoseconds early = patience_.expected - kWatch - now;
    if (now < eager_until_ || (early <= 0ns && early > -2 * kWatch)) {
      sched_yield();
    } else if (early > 0ns) {
      const timespec nap{0, std::min<std::chrono::nanoseconds>(early, kNapMs * 1ms).count()};
      ppoll(&wanted_, 1, &nap, nullptr);
    } else {
      poll(&wanted_, 1, patience_.deadline || patience_.is_cancelled ? kNapMs : -1);
    }
    return {};
  }

  Status check() const {
    if (patience_.is_cancelled && patience_.is_cancelled())
      return Error("it was cancelled").with_code(ErrorCode::cancelled);
    DEPUTY_REQUIRE(!patience_.has_run_out(), "no answer came in time");
    return {};
  }

 private:
  pollfd wanted_;
  const Patience& patience_;
  std::chrono::steady_clock::time_point eager_until_ = std::chrono::steady_clock::now() + kEagerness;
};

}  // namespace

Channel::Channel(int input, int output) : input_(input), output_(output) {
  for (const int descriptor : {input, output}) fcntl(descriptor, F_SETFL, fcntl(descriptor, F_GETFL) | O_NONBLOCK);
  struct stat facts {};
  is_socket_ = fstat(output, &facts) == 0 && S_ISSOCK(facts.st_mode);
}

Status Channel::flush(Kind kind, const Patience& patience) {
  static_assert(sizeof(Header) == kHeaderSize);
  const Header header{.kind = static_cast<uint16_t>(kind), .size = outgoing_.size() - kHeaderSize};
  std::memcpy(outgoing_.data(), &header, sizeof header);
  Waiter waiter(output_, POLLOUT, patience);
  for (Bytes rest = outgoing_; !rest.empty();) {
    // SIGPIPE is the application's, so the host's end is always a socket.
    const ssize_t sent =
        is_socket_ ? ::send(output_, rest.data(), rest.size(), MSG_NOSIGNAL) : write(output_, rest.data(), rest.size());
    DEPUTY_TRY(sent > 0 ? Status() : waiter.wait(sent));
    rest = rest.subspan(std::max<ssize_t>(sent, 0));
    if (!rest.empty()) DEPUTY_TRY(waiter.check());
  }
  if (outgoing_.capacity() > kKeptBytes) outgoing_ = Buffer();
  return {};
}

Status Channel::fill(size_t size, const Patience& patience) {
  Waiter waiter(input_, POLLIN, patience);
  while (filled_ < size) {
    if (filled_ == incoming_.size()) incoming_.resize(std::max<size_t>(std::min(2 * filled_, size), 4096));
    const ssize_t got = read(input_, &incoming_[filled_], incoming_.size() - filled_);
    DEPUTY_TRY(got > 0 ? Status() : waiter.wait(got));
    filled_ += std::max<ssize_t>(got, 0);
    if (filled_ < size) DEPUTY_TRY(waiter.check());
  }
  return {};
}

// What came in place of a message is usually a line for people, so this waits a moment for the rest of it.
Error Channel::explain_stray_text() {
  constexpr size_t kMostRead = 1024, kMostShown = 200;
  static_cast<void>(fill(kMostRead, {.deadline = std::chrono::steady_clock::now() + 200ms}));
  const std::string_view text = text_of(incoming_, std::min(filled_, kMostRead));
  if (is_echo(text, outgoing_) || text.find("^@") != std::string_view::npos ||
      text.find(kNoTerminal) != std::string_view::npos) {
    return Error(
        "its command puts a terminal in the way, which garbles messages. Use 'adb shell -T' or 'ssh -T'; an adbd "
        "without the feature shell_v2 always forces one");
  }
  std::string line(text.substr(0, std::min(text.find_first_of("\r\n", text.find_first_not_of("\r\n")), kMostShown)));
  std::ranges::replace_if(
      line, [](char c) { return c < ' ' || c > '~'; }, '.');
  return Error("it sent '{}', which is not Deputy's protocol", line);
}

Result<Frame> Channel::receive(uint64_t largest_body, const Patience& patience) {
  const Bytes ahead = Bytes(incoming_).subspan(used_, filled_ - used_);
  if (incoming_.size() > kKeptBytes) {
    incoming_ = Buffer(ahead.begin(), ahead.end());
  } else if (used_ > 0) {
    std::ranges::copy(ahead, incoming_.begin());
  }
  filled_ -= std::exchange(used_, 0);

  DEPUTY_TRY(fill(kHeaderSize, patience));
  Header header;
  std::memcpy(static_cast<void*>(&header), incoming_.data(), sizeof header);
  if (header.mark != kMark || is_echo(text_of(incoming_, filled_), outgoing_)) return explain_stray_text();
  DEPUTY_REQUIRE(header.version == kProtocolVersion, "it speaks version {} of the protocol, and this Deputy speaks {}",
                 header.version, kProtocolVersion);
  DEPUTY_REQUIRE(header.size <= largest_body, "it announced a message of {} bytes, where {} is the most", header.size,
                 largest_body);
  DEPUTY_TRY(fill(kHeaderSize + header.size, patience));
  used_ = kHeaderSize + header.size;
  return Frame{static_cast<Kind>(header.kind), Bytes(incoming_).subspan(kHeaderSize, header.size)};
}

}  // namespace deputy::worker
