#include "deputy/worker/link.h"

namespace deputy::worker {

Result<std::unique_ptr<Link>> Link::open(const Route& route, Failure* refusal) {
  auto link = std::make_unique<Link>();
  link->timeout_ms_ = route.timeout_ms;
  if (route.shares_memory) link->region_ = DEPUTY_TRY(SharedMemory::create());
  link->process_ = DEPUTY_TRY(ChildProcess::spawn(route.command, link->region_ ? link->region_->descriptor() : -1));
  link->channel_.emplace(link->process_->stream());
  const Status greeted = link->ask(route.hello, link->welcome_);
  if (refusal != nullptr) *refusal = link->last_failure_;
  DEPUTY_TRY(greeted);
  return link;
}

Link::~Link() {
  constexpr std::chrono::seconds kTimeToCloseDriver{1};
  if (process_) process_->stop(kTimeToCloseDriver);
}

WaitOptions Link::start_waiting(const Manner& manner) const {
  WaitOptions wait{.is_cancelled = manner.is_cancelled};
  if (timeout_ms_ > 0) wait.deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(timeout_ms_);
  wait.expected = std::chrono::steady_clock::now() + manner.usual;
  return wait;
}

Result<Frame> Link::await(const Status& sent, const Manner& manner, const WaitOptions& wait) {
  Status status = sent;
  while (status.ok()) {
    const Result<Frame> frame = channel_->receive(manner.largest_reply, wait);
    if (!frame.ok()) {
      status = frame.error();
    } else if (frame->kind == Kind::failure) {
      status = frame->read(last_failure_);
      if (status.ok()) return last_failure_.error();
    } else if (manner.serve && (frame->kind == Kind::constant || frame->kind == Kind::preview)) {
      status = wait.has_timed_out() ? Error("it asks without end") : manner.serve(*frame, wait);
    } else {
      return frame;
    }
  }
  has_timed_out_ = wait.has_timed_out();
  return give_up(status.error());
}

Error Link::give_up(const Error& cause) {
  constexpr std::chrono::seconds kTimeToDie{5};
  const bool has_hung_up = cause.code() == ErrorCode::unavailable;
  const ProcessEnd end = has_hung_up ? process_->stop(kTimeToDie) : process_->stop();
  process_.reset();
  if (has_timed_out_) return Error("its worker did not answer within timeout_ms={}", timeout_ms_);
  if (has_hung_up) return Error("its worker {}", end.was_killed ? "closed the connection" : end.description);
  return Error("its worker was stopped: {}", cause.message());
}

}  // namespace deputy::worker
