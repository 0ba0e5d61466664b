#include "deputy/remote/protocol/channel.h"

#include <algorithm>
#include <utility>

namespace deputy::remote {
namespace {

using namespace std::chrono_literals;

constexpr uint32_t kMagic = 0x6B577044;          // "DpWk", on a little-endian machine
constexpr size_t kKeptBytes = size_t{16} << 20;  // a larger buffer, as for a model, is freed after its message

struct Header {
  uint32_t magic = kMagic;
  uint16_t version = kProtocolVersion;
  uint16_t kind = 0;
  uint64_t size = 0;
};

std::string_view text_of(const Buffer& buffer, size_t size) {
  return {reinterpret_cast<const char*>(buffer.data()), size};
}

// Whether a terminal has echoed our Hello. By default it spells out control characters, as in "DpWk^A^@".
bool is_echo(std::string_view received, const Buffer& sent) {
  Header last;
  if (sent.size() >= sizeof last) std::memcpy(static_cast<void*>(&last), sent.data(), sizeof last);
  if (last.kind != static_cast<uint16_t>(Kind::hello)) return false;
  const std::string_view start = text_of(sent, offsetof(Header, size));
  return received.starts_with(start) || received.starts_with(format("{}^", start.substr(0, sizeof kMagic)));
}

}  // namespace

Status Channel::flush(Kind kind, const WaitOptions& wait) {
  static_assert(sizeof(Header) == kHeaderSize);
  const Header header{.kind = static_cast<uint16_t>(kind), .size = outgoing_.size() - kHeaderSize};
  std::memcpy(outgoing_.data(), &header, sizeof header);
  DEPUTY_TRY(stream_.write(outgoing_, wait));
  if (outgoing_.capacity() > kKeptBytes) outgoing_ = Buffer();
  return {};
}

Status Channel::fill(size_t size, const WaitOptions& wait) {
  while (filled_ < size) {
    if (filled_ == incoming_.size()) incoming_.resize(std::max<size_t>(std::min(2 * filled_, size), 4096));
    filled_ += DEPUTY_TRY(stream_.read_some(std::span(incoming_).subspan(filled_), wait));
    if (filled_ < size) DEPUTY_TRY(wait.check());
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

Result<Frame> Channel::receive(uint64_t largest_body, const WaitOptions& wait) {
  const Bytes ahead = Bytes(incoming_).subspan(used_, filled_ - used_);
  if (incoming_.size() > kKeptBytes) {
    incoming_ = Buffer(ahead.begin(), ahead.end());
  } else if (used_ > 0) {
    std::ranges::copy(ahead, incoming_.begin());
  }
  filled_ -= std::exchange(used_, 0);

  DEPUTY_TRY(fill(kHeaderSize, wait));
  Header header;
  std::memcpy(static_cast<void*>(&header), incoming_.data(), sizeof header);
  if (header.magic != kMagic || is_echo(text_of(incoming_, filled_), outgoing_)) return explain_stray_text();
  DEPUTY_REQUIRE(header.version == kProtocolVersion, "it speaks version {} of the protocol, and this Deputy speaks {}",
                 header.version, kProtocolVersion);
  DEPUTY_REQUIRE(header.size <= largest_body, "it announced a message of {} bytes, where {} is the most", header.size,
                 largest_body);
  DEPUTY_TRY(fill(kHeaderSize + header.size, wait));
  used_ = kHeaderSize + header.size;
  return Frame{static_cast<Kind>(header.kind), Bytes(incoming_).subspan(kHeaderSize, header.size)};
}

}  // namespace deputy::remote
