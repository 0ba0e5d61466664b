#include "deputy/conformance/harness/children.h"

#include <chrono>
#include <optional>
#include <utility>

#include "deputy/base/guard.h"
#include "deputy/base/wire.h"
#include "deputy/conformance/harness/call_timer.h"
#include "deputy/data/text.h"
#include "deputy/platform/child_process.h"

namespace deputy::conformance {
namespace {

using Clock = std::chrono::steady_clock;
using Work = std::function<Result<Message>(const Message&)>;

constexpr size_t kShownOutput = 300;  // bytes
constexpr std::chrono::milliseconds kCheckForDeathEvery{200};

struct TaskResult {
  std::string error;
  Message message;
  DEPUTY_FIELDS(error, message)
};

template <class T>
Status send_value(const Stream& stream, const T& value, const WaitOptions& wait = {}) {
  wire::Buffer block;
  wire::put(block, value);
  return stream.write_block(block, wait);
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
    const Message request = DEPUTY_TRY(receive_value<Message>(to_parent));
    Result<Message> result = guarded([&] { return work(request); });
    TaskResult reply{.error = result.ok() ? "" : result.error().message()};
    if (result.ok()) reply.message.swap(*result);
    DEPUTY_TRY(send_value(to_parent, reply));
  }
}

}  // namespace

// Runs one task at a time. It starts a new process for the task after one that died.
class TaskRunner {
 public:
  TaskRunner(double timeout_seconds, Work work) : timeout_seconds_(timeout_seconds), work_(std::move(work)) {}

  Status begin(const Message& request) {
    if (!process_) {
      timer_ = std::make_unique<CallTimer>();
      const auto serve = [&](const Stream& to_parent) {
        timer_->attach();
        return serve_tasks(work_, to_parent);
      };
      process_ = DEPUTY_TRY(ChildProcess::fork(serve, {.captures_output = true, .dumps_core = false}));
    }
    timer_->begin_task();
    began_ = Clock::now();
    process_->clear_output();
    // If the child has died, poll() finds that out.
    static_cast<void>(send_value(process_->stream(), request, while_alive()));
    return {};
  }

  const Stream& stream() const { return process_->stream(); }

  // Gives no reply while the task is still running.
  Result<std::optional<Reply>> poll(bool has_input) {
    if (has_input) return std::optional(DEPUTY_TRY(finish()));
    if (process_->has_ended()) return std::optional(kill());
    if (const auto hang = timer_->find_hang(timeout_seconds_)) return std::optional(kill("it hung: " + *hang));
    return std::optional<Reply>();
  }

 private:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - began_).count(); }

  // A message may be too long for any time limit.
  WaitOptions while_alive() const {
    return {.is_cancelled = [this] { return process_->has_ended(); }};
  }

  Result<Reply> finish() {
    Result<TaskResult> result = receive_value<TaskResult>(process_->stream(), while_alive());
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

  double timeout_seconds_;
  Work work_;
  std::unique_ptr<CallTimer> timer_;  // each process has its own
  std::unique_ptr<ChildProcess> process_;
  Clock::time_point began_;
};

Child::Child(double timeout_seconds, Work work)
    : runner_(std::make_unique<TaskRunner>(timeout_seconds, std::move(work))) {}

Child::~Child() = default;

Result<Reply> Child::ask(const Message& request) {
  DEPUTY_TRY(runner_->begin(request));
  const Stream* const streams[] = {&runner_->stream()};
  while (true) {
    std::optional<Reply> reply = DEPUTY_TRY(runner_->poll(wait_for_input(streams, kCheckForDeathEvery)[0]));
    if (reply) return std::move(*reply);
  }
}

Status run_in_children(int count, int jobs, double timeout_seconds, const std::function<Result<Message>(int)>& work,
                       const std::function<void(int, const Reply&)>& on_reply) {
  constexpr int kIdle = -1;
  std::vector<int> tasks(std::min(count, jobs), kIdle);
  std::vector<TaskRunner> runners;
  while (runners.size() < tasks.size())
    runners.emplace_back(timeout_seconds, [&](const Message& request) { return work(std::stoi(request.at(0))); });
  for (int next = 0, done = 0; done < count;) {
    std::vector<const Stream*> streams;
    for (size_t i = 0; i < runners.size(); ++i) {
      if (tasks[i] == kIdle && next < count) {
        tasks[i] = next++;
        DEPUTY_TRY(runners[i].begin({std::to_string(tasks[i])}));
      }
      streams.push_back(tasks[i] != kIdle ? &runners[i].stream() : nullptr);
    }
    const std::vector<bool> has_input = wait_for_input(streams, kCheckForDeathEvery);
    for (size_t i = 0; i < runners.size(); ++i) {
      if (tasks[i] == kIdle) continue;
      const std::optional<Reply> reply = DEPUTY_TRY(runners[i].poll(has_input[i]));
      if (!reply) continue;
      on_reply(std::exchange(tasks[i], kIdle), *reply);
      ++done;
    }
  }
  return {};
}

}  // namespace deputy::conformance
