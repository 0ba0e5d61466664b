#include "deputy/conformance/harness/children.h"

#include <chrono>
#include <utility>

#include "deputy/base/guard.h"
#include "deputy/base/wire.h"
#include "deputy/data/text.h"
#include "deputy/platform/child_process.h"

namespace deputy::conformance {
namespace {

using Clock = std::chrono::steady_clock;
using Work = std::function<Result<Message>(int)>;

constexpr size_t kShownOutput = 300;  // bytes
constexpr std::chrono::milliseconds kCheckForDeathEvery{200};
constexpr std::chrono::seconds kTimeToFinishReply{30};

struct TaskResult {
  std::string error;
  Message message;
  DEPUTY_FIELDS(error, message)
};

template <class T>
Status send_value(const Stream& stream, const T& value) {
  wire::Buffer block;
  wire::put(block, value);
  return stream.write_block(block);
}

template <class T>
Result<T> receive_value(const Stream& stream, const WaitOptions& wait = {}) {
  const wire::Buffer block = DEPUTY_TRY(stream.read_block(wait));
  Bytes rest = block;
  T value{};
  DEPUTY_REQUIRE(wire::take(rest, value), "a message is damaged");
  return value;
}

// The child's side. It runs until the parent kills it.
Status serve_tasks(const Work& work, const Stream& to_parent) {
  while (true) {
    const int index = DEPUTY_TRY(receive_value<int>(to_parent));
    const Result<Message> result = guarded([&] { return work(index); });
    DEPUTY_TRY(send_value(
        to_parent, result.ok() ? TaskResult{.message = *result} : TaskResult{.error = result.error().message()}));
  }
}

// Runs one task at a time. It starts a new process for the task after one that died.
class TaskRunner {
 public:
  Status begin(int index, const Work& work) {
    if (!process_) {
      process_ = DEPUTY_TRY(ChildProcess::fork([&](const Stream& to_parent) { return serve_tasks(work, to_parent); },
                                               {.captures_output = true, .dumps_core = false}));
    }
    task = index;
    began_ = Clock::now();
    process_->clear_output();
    static_cast<void>(send_value(process_->stream(), index));  // if the child has died, finish() finds that out
    return {};
  }

  const ChildProcess& process() const { return *process_; }
  double seconds() const { return std::chrono::duration<double>(Clock::now() - began_).count(); }

  // Reads the reply, once the stream has input.
  Result<Reply> finish() {
    Result<TaskResult> result =
        receive_value<TaskResult>(process_->stream(), {.deadline = Clock::now() + kTimeToFinishReply});
    if (!result.ok()) return kill();
    DEPUTY_REQUIRE(result->error.empty(), "{}", result->error);
    return Reply{std::move(result->message), "", seconds()};
  }

  // Ends the process. If no cause is given, the reply says how the process ended.
  Reply kill(std::string cause = "") {
    const std::unique_ptr<ChildProcess> process = std::move(process_);
    const ProcessEnd end = process->stop();
    if (cause.empty()) cause = "the process " + end.description;
    const std::string output(data::trim(process->output_tail(kShownOutput)));
    return {{}, output.empty() ? cause : format("{}; it had written: {}", cause, output), seconds()};
  }

  int task = -1;  // -1 while it is idle

 private:
  std::unique_ptr<ChildProcess> process_;
  Clock::time_point began_;
};

}  // namespace

Status run_in_children(int count, int jobs, double timeout_seconds, const Work& work,
                       const std::function<void(int, const Reply&)>& on_reply) {
  std::vector<TaskRunner> runners(std::min(count, jobs));
  for (int next = 0, done = 0; done < count;) {
    std::vector<const Stream*> streams;
    for (TaskRunner& runner : runners) {
      if (runner.task < 0 && next < count) DEPUTY_TRY(runner.begin(next++, work));
      streams.push_back(runner.task >= 0 ? &runner.process().stream() : nullptr);
    }
    const std::vector<bool> has_input = wait_for_input(streams, kCheckForDeathEvery);
    for (size_t i = 0; i < runners.size(); ++i) {
      TaskRunner& runner = runners[i];
      if (runner.task < 0) continue;
      const bool is_late = runner.seconds() > timeout_seconds;
      if (!has_input[i] && !is_late && !runner.process().has_ended()) continue;
      const Reply reply =
          has_input[i] ? DEPUTY_TRY(runner.finish())
                       : runner.kill(is_late ? format("it hung: there was no answer in {} s", timeout_seconds) : "");
      on_reply(std::exchange(runner.task, -1), reply);
      ++done;
    }
  }
  return {};
}

}  // namespace deputy::conformance
