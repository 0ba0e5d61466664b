#include "deputy/worker/link.h"

namespace deputy::worker {

Result<std::unique_ptr<Link>> Link::open(const Route& route, Failure* refusal) {
  auto link = std::make_unique<Link>();
  link->timeout_ms_ = route.timeout_ms;
  if (route.shares_memory) link->region_ = DEPUTY_TRY(Region::create());
  link->process_ = DEPUTY_TRY(Process::start(route.command, link->region_ ? link->region_->descriptor() : -1));
  link->channel_.emplace(link->process_->socket(), link->process_->socket());
  const Status greeted = link->ask(route.hello, link->welcome_);
  if (refusal != nullptr) *refusal = link->last_failure_;
  DEPUTY_TRY(greeted);
  return link;
}

Patience Link::start_waiting(const Manner& manner) const {
  Patience patience{.is_cancelled = manner.is_cancelled};
  if (timeout_ms_ > 0) patience.deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(timeout_ms_);
  patience.expected = std::chrono::steady_clock::now() + manner.usual;
  return patience;
}

Result<Frame> Link::await(const Status& sent, const Manner& manner, const Patience& patience) {
  Status status = sent;
  while (status.ok()) {
    const Result<Frame> frame = channel_->receive(manner.largest_reply, patience);
    if (!frame.ok()) {
      status = frame.error();
    } else if (frame->kind == Kind::failure) {
      status = frame->read(last_failure_);
      if (status.ok()) return last_failure_.error();
    } else if (manner.serve && (frame->kind == Kind::constant || frame->kind == Kind::preview)) {
      status = patience.has_run_out() ? Error("it asks without end") : manner.serve(*frame, patience);
    } else {
      return frame;
    }
  }
  has_timed_out_ = patience.has_run_out();
  return give_up(status.error());
}

Error Link::give_up(const Error& cause) {
  constexpr int kTimeToDieMs = 5000;
  const bool has_hung_up = cause.code() == ErrorCode::unavailable;
  const std::string end = process_->stop(has_hung_up ? kTimeToDieMs : 0);
  process_.reset();
  if (has_timed_out_) return Error("its worker did not answer within timeout_ms={}", timeout_ms_);
  if (has_hung_up) return Error("its worker {}", end.empty() ? "closed the connection" : end);
  return Error("its worker was stopped: {}", cause.message());
}

}  // namespace deputy::worker
