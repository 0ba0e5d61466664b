#include "deputy/platform/child_process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <utility>

#include "deputy/base/guard.h"

namespace deputy {
namespace {

// A child that is stuck in a driver cannot even be killed, and must not hold its parent up for longer than this.
constexpr std::chrono::seconds kLongestWaitAfterKill{5};

Result<std::pair<Descriptor, Descriptor>> make_socket_pair() {
  int ends[2];
  DEPUTY_REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0, "cannot make a socket: {}",
                 std::strerror(errno));
  return std::pair(Descriptor(ends[0]), Descriptor(ends[1]));
}

Result<pid_t> spawn_command(const std::vector<std::string>& command, int socket, int shared) {
  constexpr int kShared = ChildProcess::kSharedDescriptor;
  std::vector<char*> words;
  for (const std::string& word : command) words.push_back(const_cast<char*>(word.c_str()));
  words.push_back(nullptr);

  // If the application has closed its standard streams, `shared` may have a number that the socket is about to take.
  const Descriptor copy(shared >= 0 ? fcntl(shared, F_DUPFD_CLOEXEC, kShared + 1) : -1);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, socket, STDOUT_FILENO);
  if (shared >= 0) posix_spawn_file_actions_adddup2(&actions, copy.number(), kShared);
  posix_spawn_file_actions_addclosefrom_np(&actions, shared >= 0 ? kShared + 1 : kShared);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

  pid_t id = -1;
  const int error = posix_spawnp(&id, words[0], &actions, &attributes, words.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  DEPUTY_REQUIRE(error == 0, "cannot start '{}': {}", command[0], std::strerror(error));
  return id;
}

// Returns what waitpid() does, which is 0 if the child is still there at the end of the time.
pid_t reap_within(pid_t id, std::chrono::milliseconds limit, int& status) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  pid_t reaped = 0;
  while ((reaped = waitpid(id, &status, WNOHANG)) == 0 && std::chrono::steady_clock::now() < deadline) usleep(200);
  return reaped;
}

std::string describe_wait_status(int status) {
  if (!WIFSIGNALED(status)) return format("exited with status {}", WEXITSTATUS(status));
  const char* name = sigabbrev_np(WTERMSIG(status));
  return name != nullptr ? format("died of SIG{}", name) : format("died of signal {}", WTERMSIG(status));
}

}  // namespace

ChildProcess::ChildProcess(Descriptor socket)
    : socket_(std::move(socket)), stream_(socket_.number(), socket_.number()), parent_(getpid()) {}

Result<std::unique_ptr<ChildProcess>> ChildProcess::spawn(const std::vector<std::string>& command, int shared) {
  auto [ours, theirs] = DEPUTY_TRY(make_socket_pair());
  std::unique_ptr<ChildProcess> child(new ChildProcess(std::move(ours)));
  child->id_ = DEPUTY_TRY(spawn_command(command, theirs.number(), shared));
  return child;
}

Result<std::unique_ptr<ChildProcess>> ChildProcess::fork(const std::function<Status(const Stream&)>& body,
                                                         const ForkOptions& options) {
  auto [ours, theirs] = DEPUTY_TRY(make_socket_pair());
  std::unique_ptr<ChildProcess> child(new ChildProcess(std::move(ours)));
  if (options.captures_output) {
    child->output_ = DEPUTY_TRY(make_memory_file("output"));
    fcntl(child->output_.number(), F_SETFL, O_APPEND);  // so that writes follow clear_output()
  }
  std::fflush(nullptr);  // or both processes would write what is buffered
  child->id_ = ::fork();
  DEPUTY_REQUIRE(child->id_ >= 0, "cannot start a process: {}", std::strerror(errno));
  if (child->id_ > 0) return child;

  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (const rlimit no_core_files{0, 0}; !options.dumps_core) setrlimit(RLIMIT_CORE, &no_core_files);
  if (options.captures_output) {
    for (const int standard : {STDOUT_FILENO, STDERR_FILENO}) dup2(child->output_.number(), standard);
  }
  const Stream to_parent(theirs.number(), theirs.number());
  _exit(guarded([&] { return body(to_parent); }).ok() ? 0 : 1);
}

bool ChildProcess::has_ended() const {
  siginfo_t info{};
  return id_ < 0 || (waitid(P_PID, id_, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid != 0);
}

ProcessEnd ChildProcess::stop(std::chrono::milliseconds grace) {
  const pid_t id = std::exchange(id_, -1);
  if (id < 0 || getpid() != parent_) return end_;
  // Without a grace the kill comes first, so that the child cannot turn the stream's end into an orderly exit.
  if (grace.count() > 0) shutdown(socket_.number(), SHUT_RDWR);
  int status = 0;
  pid_t reaped = reap_within(id, grace, status);
  const bool needs_kill = reaped == 0;
  if (needs_kill) kill(id, SIGKILL);
  shutdown(socket_.number(), SHUT_RDWR);  // for the processes that it has started, too
  if (needs_kill) reaped = reap_within(id, kLongestWaitAfterKill, status);

  if (reaped > 0) {
    // One that was already exiting keeps its own status.
    end_ = {describe_wait_status(status), needs_kill && WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL};
  } else {
    // waitpid() fails in an application that reaps its children itself.
    end_ = {reaped < 0 ? "ended" : "could not be killed", needs_kill};
  }
  return end_;
}

std::string ChildProcess::output_tail(size_t size) const {
  std::string text(size, '\0');
  const off_t start = std::max<off_t>(lseek(output_.number(), 0, SEEK_END) - static_cast<off_t>(size), 0);
  text.resize(std::max<ssize_t>(pread(output_.number(), text.data(), size, start), 0));
  return text;
}

void ChildProcess::clear_output() {
  [[maybe_unused]] const int ignored = ftruncate(output_.number(), 0);  // at worst, older output is shown too
}

Result<std::vector<std::string>> split_command(std::string_view command) {
  std::vector<std::string> words;
  bool in_word = false;
  char quote = 0;
  for (const char c : command) {
    const bool is_blank = quote == 0 && (c == ' ' || c == '\t' || c == '\n');
    if (!is_blank && !in_word) words.emplace_back();
    in_word = !is_blank;
    if (quote == 0 ? c == '"' || c == '\'' : c == quote) {
      quote = quote == 0 ? c : '\0';
    } else if (!is_blank) {
      words.back() += c;
    }
  }
  DEPUTY_REQUIRE(quote == 0, "the command has an unclosed quote");
  DEPUTY_REQUIRE(!words.empty(), "the command is empty");
  return words;
}

}  // namespace deputy
