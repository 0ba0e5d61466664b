#include "deputy/worker/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstring>
#include <utility>

namespace deputy::worker {
namespace {

constexpr int kGraceMs = 1000;
constexpr int kMostMsToDie = 5000;

// Returns an error's number.
int spawn(pid_t& id, const std::vector<std::string>& command, int socket, int shared) {
  std::vector<char*> words;
  for (const std::string& word : command) words.push_back(const_cast<char*>(word.c_str()));
  words.push_back(nullptr);

  // An application may have closed its standard streams, so that ours have their numbers.
  const int copy = shared >= 0 ? fcntl(shared, F_DUPFD_CLOEXEC, Process::kSharedDescriptor + 1) : -1;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, socket, STDOUT_FILENO);
  if (shared >= 0) posix_spawn_file_actions_adddup2(&actions, copy, Process::kSharedDescriptor);
  posix_spawn_file_actions_addclosefrom_np(&actions, Process::kSharedDescriptor + (shared >= 0 ? 1 : 0));

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

  const int error = posix_spawnp(&id, words[0], &actions, &attributes, words.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (copy >= 0) close(copy);
  return error;
}

}  // namespace

Result<std::unique_ptr<Process>> Process::start(const std::vector<std::string>& command, int shared) {
  int ends[2];
  DEPUTY_REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0, "cannot make a socket: {}",
                 std::strerror(errno));
  std::unique_ptr<Process> process(new Process);
  process->socket_ = ends[0];
  process->parent_ = getpid();
  pid_t id = -1;
  const int error = spawn(id, command, ends[1], shared);
  close(ends[1]);
  DEPUTY_REQUIRE(error == 0, "cannot start '{}': {}", command[0], std::strerror(error));
  process->id_ = id;
  return process;
}

Process::~Process() {
  stop(kGraceMs);
  // A forked child may have closed it, as a daemon does, and opened a file of its own under that number.
  if (getpid() == parent_) close(socket_);
}

std::string Process::stop(int grace_ms) {
  const pid_t id = std::exchange(id_, -1);
  if (id < 0 || getpid() != parent_) return "";  // after a fork, it is still the parent's
  shutdown(socket_, SHUT_RDWR);
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(grace_ms);
  int status = 0;
  pid_t ended = 0;
  while ((ended = waitpid(id, &status, WNOHANG)) == 0 && std::chrono::steady_clock::now() < deadline) usleep(200);
  if (ended == 0) {
    kill(id, SIGKILL);
    // One that is stuck in a driver cannot even be killed, and must not hold the application up.
    for (int tries = 0; tries < kMostMsToDie && waitpid(id, &status, WNOHANG) == 0; ++tries) usleep(1000);
    return "";
  }
  if (ended < 0) return "ended";  // the application reaps its children itself
  if (!WIFSIGNALED(status)) return format("exited with status {}", WEXITSTATUS(status));
  const char* name = sigabbrev_np(WTERMSIG(status));
  return name != nullptr ? format("died of SIG{}", name) : format("died of signal {}", WTERMSIG(status));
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

}  // namespace deputy::worker
