#include "deputy/remote/client/connection.h"

namespace deputy::remote {

Result<std::unique_ptr<Connection>> Connection::open(const WorkerOptions& worker, Failure* refusal) {
  auto connection = std::make_unique<Connection>();
  connection->timeout_ms_ = worker.timeout_ms;
  if (worker.shares_memory) connection->memory_ = DEPUTY_TRY(SharedMemory::create());
  connection->process_ =
      DEPUTY_TRY(ChildProcess::spawn(worker.command, connection->memory_ ? connection->memory_->descriptor() : -1));
  connection->channel_.emplace(connection->process_->stream());
  const Status greeted = connection->call(worker.hello, connection->welcome_);
  if (refusal != nullptr) *refusal = connection->last_failure_;
  DEPUTY_TRY(greeted);
  return connection;
}

Connection::~Connection() {
  constexpr std::chrono::seconds kTimeToCloseDriver{1};
  if (process_) process_->stop(kTimeToCloseDriver);
}

WaitOptions Connection::start_waiting(const CallOptions& options) const {
  WaitOptions wait{.is_cancelled = options.is_cancelled};
  if (timeout_ms_ > 0) wait.deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(timeout_ms_);
  wait.expected = std::chrono::steady_clock::now() + options.expected_time;
  return wait;
}

Result<Frame> Connection::await(const Status& sent, const CallOptions& options, const WaitOptions& wait) {
  Status status = sent;
  while (status.ok()) {
    const Result<Frame> frame = channel_->receive(options.largest_reply, wait);
    if (!frame.ok()) {
      status = frame.error();
    } else if (frame->kind == Kind::failure) {
      status = frame->read(last_failure_);
      if (status.ok()) return last_failure_.error();
    } else if (options.serve && (frame->kind == Kind::constant || frame->kind == Kind::preview)) {
      status = wait.has_timed_out() ? Error("it asks without end") : options.serve(*frame, wait);
    } else {
      return frame;
    }
  }
  has_timed_out_ = wait.has_timed_out();
  return terminate(status.error());
}

Error Connection::terminate(const Error& cause) {
  constexpr std::chrono::seconds kTimeToDie{5};
  const bool has_hung_up = cause.code() == ErrorCode::unavailable;
  const ProcessEnd end = has_hung_up ? process_->stop(kTimeToDie) : process_->stop();
  process_.reset();
  if (has_timed_out_) return Error("its worker did not answer within timeout_ms={}", timeout_ms_);
  if (has_hung_up) return Error("its worker {}", end.was_killed ? "closed the connection" : end.description);
  return Error("its worker was stopped: {}", cause.message());
}

}  // namespace deputy::remote
