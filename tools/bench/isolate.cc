// Runs a measurement in a child process, which sends it back through a pipe as CBOR.
#include <fcntl.h>
#include <malloc.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <nlohmann/json.hpp>

#include "deputy/base/guard.h"
#include "deputy/bench/measure.h"
#include "deputy/data/feed.h"

namespace deputy {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Event, backend, kind, message, nodes)

namespace bench {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Interval, begin_ns, end_ns)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Latency, runs, min_ns, median_ns, p90_ns, p99_ns, max_ns, mean_ns)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Kernel, backend, name, partition, nodes, ops, inputs, output, multiply_adds,
                                   has_integer_weights, bytes, runs)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Measurement, load, prepare, first_invoke, latency, peak_memory, arena_size,
                                   node_backends, events, profiled_invokes, kernels)

namespace {

using nlohmann::json;
using Work = std::function<Result<Measurement>()>;

[[noreturn]] void run_child(const Work& work, int pipe) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
#ifdef __GLIBC__
  malloc_trim(0);  // or memory that the parent has freed would be used again without showing as growth
#endif
  const Result<Measurement> result = guarded(work);
  const std::vector<uint8_t> reply = json::to_cbor(result.ok() ? json(*result) : json(result.error().message()));
  std::FILE* stream = fdopen(pipe, "w");
  const bool sent = stream && std::fwrite(reply.data(), reply.size(), 1, stream) == 1 && std::fflush(nullptr) == 0;
  _exit(sent ? 0 : 1);
}

std::string read_all(int pipe) {
  std::string bytes;
  std::array<char, 16384> chunk;
  while (const ssize_t count = read(pipe, chunk.data(), chunk.size())) {
    if (count < 0 && errno != EINTR) break;
    if (count > 0) bytes.append(chunk.data(), count);
  }
  return bytes;
}

Result<Measurement> in_child(const Work& work) {
  std::array<int, 2> pipe{};
  DEPUTY_REQUIRE(pipe2(pipe.data(), O_CLOEXEC) == 0, "cannot make a pipe: {}", std::strerror(errno));
  std::fflush(nullptr);  // or both processes would write what is buffered
  const pid_t child = fork();
  if (child == 0) run_child(work, pipe[1]);
  const int fork_error = errno;
  close(pipe[1]);
  const std::string bytes = read_all(pipe[0]);
  close(pipe[0]);
  DEPUTY_REQUIRE(child > 0, "cannot start a process: {}", std::strerror(fork_error));

  int status = 0;
  waitpid(child, &status, 0);
  DEPUTY_REQUIRE(!WIFSIGNALED(status), "the measuring process died: {}", strsignal(WTERMSIG(status)));
  const json reply = json::from_cbor(bytes, /*strict=*/true, /*allow_exceptions=*/false);
  DEPUTY_REQUIRE(!reply.is_discarded(), "the measuring process ended early, with status {}", WEXITSTATUS(status));
  if (reply.is_string()) return Error("{}", reply.get<std::string>());
  return reply.get<Measurement>();
}

}  // namespace

Result<Measurement> measure_isolated(const Job& job, const Registry& registry) {
  return in_child([&] { return measure(job, registry); });
}

Status allocate_isolated(const std::shared_ptr<const Model>& model, const InterpreterOptions& options,
                         const std::vector<Shape>& shapes, const Registry& registry) {
  const auto allocate = [&]() -> Result<Measurement> {
    const auto interpreter = DEPUTY_TRY(create_interpreter(model, options, registry));
    DEPUTY_TRY(data::allocate_for(*interpreter, shapes));
    return Measurement();
  };
  return in_child(allocate).status();
}

}  // namespace bench
}  // namespace deputy
