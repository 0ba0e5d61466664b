#include "deputy/platform/standard_streams.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <thread>

#include "deputy/platform/child_process.h"

namespace deputy {
namespace {

// A fork of the parent may keep the stream open after the parent has died, so a change of parent counts too.
void exit_with_parent(int input) {
  std::thread([input, parent = getppid()] {
    constexpr int kCheckMs = 100;
    pollfd hang_up{input, POLLRDHUP};
    while (poll(&hang_up, 1, kCheckMs) <= 0 && getppid() == parent) continue;
    std::this_thread::sleep_for(std::chrono::milliseconds(500));  // time for the main thread to close a driver
    _exit(0);
  }).detach();
}

}  // namespace

bool is_terminal(int descriptor) { return isatty(descriptor) != 0; }

Result<int> reserve_standard_output() {
  const int reserved = fcntl(kStandardOutput, F_DUPFD_CLOEXEC, kStandardError + 1);
  DEPUTY_REQUIRE(reserved >= 0, "{}", std::strerror(errno));
  dup2(kStandardError, kStandardOutput);
  return reserved;
}

Stream attach_to_parent() {
  const int input = fcntl(kStandardInput, F_DUPFD_CLOEXEC, ChildProcess::kSharedDescriptor + 1);
  const int output = fcntl(kStandardOutput, F_DUPFD_CLOEXEC, ChildProcess::kSharedDescriptor + 1);
  const Descriptor nothing(open("/dev/null", O_RDWR | O_CLOEXEC));
  dup2(nothing.number(), kStandardInput);
  if (dup2(kStandardError, kStandardOutput) < 0) dup2(nothing.number(), kStandardOutput);
  std::signal(SIGINT, SIG_IGN);
  std::signal(SIGPIPE, SIG_IGN);
  exit_with_parent(input);
  return {input, output};
}

}  // namespace deputy
