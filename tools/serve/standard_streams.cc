#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <thread>

#include "deputy/serve/serve.h"
#include "deputy/worker/process.h"

namespace deputy::worker {
namespace {

// A backend that hangs never reads the end of the stream. A child that the host forked may also hold that open, so a
// change of parent counts too.
void end_with_host(int input) {
  std::thread([input, parent = getppid()] {
    constexpr int kCheckMs = 100;
    pollfd hang_up{input, POLLRDHUP};
    while (poll(&hang_up, 1, kCheckMs) <= 0 && getppid() == parent) continue;
    std::this_thread::sleep_for(std::chrono::milliseconds(500));  // for a driver to close in good order
    _exit(0);
  }).detach();
}

}  // namespace

Status serve_standard_streams(bool shares_memory, const Registry& registry) {
  DEPUTY_REQUIRE(isatty(STDIN_FILENO) == 0 && isatty(STDOUT_FILENO) == 0,
                 "{}: the options isolate and via start it (see docs/guards.md)", kNoTerminal);
  std::optional<Region> shared;
  if (shares_memory) shared.emplace(Process::kSharedDescriptor);
  // Whatever a driver prints or reads must not touch the stream.
  const int input = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, Process::kSharedDescriptor + 1);
  const int output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, Process::kSharedDescriptor + 1);
  const int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
  dup2(nothing, STDIN_FILENO);
  if (dup2(STDERR_FILENO, STDOUT_FILENO) < 0) dup2(nothing, STDOUT_FILENO);
  close(nothing);
  std::signal(SIGINT, SIG_IGN);  // Ctrl-C reaches the whole group, and is the application's to handle
  std::signal(SIGPIPE, SIG_IGN);
  end_with_host(input);
  Channel channel(input, output);
  return serve(channel, shared ? &*shared : nullptr, registry);
}

}  // namespace deputy::worker
