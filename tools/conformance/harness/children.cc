#include "deputy/conformance/harness/children.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <cstring>
#include <utility>

#include "deputy/base/guard.h"
#include "deputy/data/text.h"

namespace deputy::conformance {
namespace {

using Clock = std::chrono::steady_clock;
using Work = std::function<Result<Message>(int)>;

constexpr uint32_t kLongestField = 1 << 30;  // a child with damaged memory may send anything
constexpr off_t kLastWords = 300;            // bytes
constexpr int kDeathCheckMs = 200;           // a helper process of the driver's may keep a dead child's socket open

bool send_all(int socket, const void* data, size_t size) {
  for (const auto* next = static_cast<const char*>(data); size > 0;) {
    const ssize_t sent = send(socket, next, size, MSG_NOSIGNAL);
    if (sent < 0 && errno == EINTR) continue;
    if (sent <= 0) return false;
    next += sent;
    size -= sent;
  }
  return true;
}

bool receive_all(int socket, void* data, size_t size) {
  for (auto* next = static_cast<char*>(data); size > 0;) {
    const ssize_t received = recv(socket, next, size, 0);
    if (received < 0 && errno == EINTR) continue;
    if (received <= 0) return false;
    next += received;
    size -= received;
  }
  return true;
}

// A count, then each field after its length. The first field is an error's text, or empty.
bool send_message(int socket, const Result<Message>& result) {
  Message fields = result.ok() ? *result : Message();
  fields.insert(fields.begin(), result.ok() ? "" : result.error().message());
  std::string bytes;
  const auto add_size = [&](uint32_t size) { bytes.append(reinterpret_cast<const char*>(&size), sizeof size); };
  add_size(fields.size());
  for (const std::string& field : fields) {
    add_size(field.size());
    bytes += field;
  }
  return send_all(socket, bytes.data(), bytes.size());
}

std::optional<Message> receive_message(int socket) {
  uint32_t count = 0, size = 0;
  if (!receive_all(socket, &count, sizeof count) || count == 0) return std::nullopt;
  Message fields;
  while (fields.size() < count) {
    if (!receive_all(socket, &size, sizeof size) || size > kLongestField) return std::nullopt;
    if (!receive_all(socket, fields.emplace_back(size, '\0').data(), size)) return std::nullopt;
  }
  return fields;
}

class Child {
 public:
  Child() = default;
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() { stop(); }

  Status begin(int index, const Work& work) {
    if (process_ < 0) DEPUTY_TRY(start(work));
    task = index;
    began_ = Clock::now();
    static_cast<void>(ftruncate(log_, 0) == 0 && send_all(socket_, &index, sizeof index));  // a death shows in finish()
    return {};
  }

  int socket() const { return socket_; }
  double seconds() const { return std::chrono::duration<double>(Clock::now() - began_).count(); }

  bool has_died() const {
    siginfo_t info{};
    return waitid(P_PID, process_, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid != 0;
  }

  Result<Reply> finish() {
    std::optional<Message> fields = receive_message(socket_);
    if (!fields) return bury("");
    DEPUTY_REQUIRE(fields->front().empty(), "{}", fields->front());
    fields->erase(fields->begin());
    return Reply{std::move(*fields), "", seconds()};
  }

  // Without a cause, its exit status gives one.
  Reply bury(std::string cause) {
    const std::string words = last_words();
    const int status = stop();
    if (cause.empty())
      cause = WIFSIGNALED(status) ? format("the process died: {}", strsignal(WTERMSIG(status)))
                                  : format("the process exited with status {}", WEXITSTATUS(status));
    return {{}, words.empty() ? cause : format("{}; it had written: {}", cause, words), seconds()};
  }

  int task = -1;

 private:
  Status start(const Work& work) {
    std::array<int, 2> ends{};
    log_ = memfd_create("log", MFD_CLOEXEC);
    DEPUTY_REQUIRE(log_ >= 0 && fcntl(log_, F_SETFL, O_APPEND) == 0 &&
                       socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0,
                   "cannot talk to a child process: {}", std::strerror(errno));
    std::fflush(nullptr);  // or both processes would write what is buffered
    process_ = fork();
    if (process_ == 0) serve(ends[1], work);
    const int error = errno;
    close(ends[1]);
    socket_ = ends[0];
    DEPUTY_REQUIRE(process_ > 0, "cannot start a process: {}", std::strerror(error));
    const timeval patience{.tv_sec = 10};  // for the rest of a reply that has begun
    setsockopt(socket_, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    return {};
  }

  [[noreturn]] void serve(int socket, const Work& work) const {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    const rlimit no_core_files{0, 0};
    setrlimit(RLIMIT_CORE, &no_core_files);
    dup2(log_, STDOUT_FILENO);
    dup2(log_, STDERR_FILENO);
    for (int index = 0; receive_all(socket, &index, sizeof index);) {
      if (!send_message(socket, guarded([&] { return work(index); }))) break;
    }
    _exit(0);
  }

  std::string last_words() const {
    std::array<char, kLastWords> text{};
    const ssize_t size =
        pread(log_, text.data(), text.size(), std::max<off_t>(lseek(log_, 0, SEEK_END) - kLastWords, 0));
    return std::string(data::trim({text.data(), static_cast<size_t>(std::max<ssize_t>(size, 0))}));
  }

  int stop() {
    int status = 0;
    if (process_ > 0) {
      kill(process_, SIGKILL);  // one that is already exiting keeps its own status
      while (waitpid(process_, &status, 0) < 0 && errno == EINTR) continue;
    }
    for (const int file : {socket_, log_}) {
      if (file >= 0) close(file);
    }
    process_ = socket_ = log_ = -1;
    return status;
  }

  pid_t process_ = -1;
  int socket_ = -1;
  int log_ = -1;
  Clock::time_point began_;
};

}  // namespace

Status run_in_children(int count, int jobs, double timeout_seconds, const Work& work,
                       const std::function<void(int, const Reply&)>& hear) {
  std::vector<Child> children(std::min(count, jobs));
  for (int next = 0, done = 0; done < count;) {
    std::vector<pollfd> waiting;
    for (Child& child : children) {
      if (child.task < 0 && next < count) DEPUTY_TRY(child.begin(next++, work));
      waiting.push_back({child.task >= 0 ? child.socket() : -1, POLLIN, 0});
    }
    poll(waiting.data(), waiting.size(), kDeathCheckMs);
    for (size_t i = 0; i < children.size(); ++i) {
      Child& child = children[i];
      if (child.task < 0) continue;
      const bool has_reply = waiting[i].revents != 0, is_late = child.seconds() > timeout_seconds;
      if (!has_reply && !is_late && !child.has_died()) continue;
      const Reply reply =
          has_reply ? DEPUTY_TRY(child.finish())
                    : child.bury(is_late ? format("it hung: there was no answer in {} s", timeout_seconds) : "");
      hear(std::exchange(child.task, -1), reply);
      ++done;
    }
  }
  return {};
}

}  // namespace deputy::conformance
