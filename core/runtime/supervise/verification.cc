// The supervisor's part in checking a backend's results.
#include <algorithm>
#include <cstring>

#include "deputy/base/guard.h"
#include "deputy/runtime/supervise/supervisor.h"
#include "deputy/runtime/supervise/verifier.h"

namespace deputy {
namespace {

// Into the memory that the application may be holding on to. An input that is intact may not even be writable.
Status write_values(Overlay& overlay, const Values& values) {
  for (const auto& [tensor, value] : values) {
    if (overlay.tensor(tensor).shape != value.shape || overlay.buffer(tensor).size != value.bytes.size())
      overlay.forget_shape(tensor);
    if (!overlay.has_shape(tensor) || !std::ranges::equal(overlay.bytes(tensor), value.bytes))
      DEPUTY_TRY(overlay.assign(tensor, value.shape, value.bytes));
  }
  return {};
}

bool is_shared_view(const Overlay& overlay, const InPlaceOffer& offer) {
  return offer.kind == InPlaceOffer::Kind::view &&
         overlay.buffer(offer.input).data == overlay.buffer(offer.output).data;
}

}  // namespace

// The step runs on the application's device buffers as always, and the check reads copies of them.
Status Supervisor::run_checked(Executor& executor, const Step& step, CheckSchedule& checks,
                               const std::function<Status()>& run) {
  Overlay& overlay = planner_.overlay();
  DEPUTY_TRY(executor.fetch(step.partition.inputs));
  if (!checks.has_new_operands(overlay, step)) return run();

  // A run that is only being watched seldom turns out to need a check, and until then it allocates nothing. A trial has
  // the shapes from before the run, so the steps whose shapes are static can share one.
  std::optional<Values> operands;
  const auto take_operands = [&] {
    if (!trial_ || step.is_dynamic) trial_.reset(new Trial(planner_.trial()));
    operands = operands_of(overlay, step.partition);
  };
  if (checks.is_due(step) || step.is_dynamic || !step.variables.empty() || !step.offers.empty()) take_operands();
  Status status = run();
  if (status.ok()) status = executor.fetch(step.partition.outputs);
  if (!status.ok()) {
    if (operands) DEPUTY_TRY(write_values(overlay, *operands));
    return status;
  }
  const CheckSchedule::Check kind = checks.decide(overlay, step);
  if (kind == CheckSchedule::Check::none) return {};
  if (!operands) take_operands();

  // An output may take an input's memory to update it, but a view must leave that as it was.
  Values results = results_of(overlay, step.partition, *operands);
  for (const InPlaceOffer& offer : step.offers) {
    if (!is_shared_view(overlay, offer) || !operands->contains(offer.input)) continue;
    arrays::Array after = operands->at(offer.input);
    after.bytes = results.at(offer.output).bytes;
    if (after != operands->at(offer.input)) results[offer.input] = std::move(after);
  }
  return check(executor, checks, {step, *operands, results, kind == CheckSchedule::Check::suspect});
}

Status Supervisor::check(Executor& executor, CheckSchedule& checks, const ObservedRun& run) {
  Overlay& overlay = planner_.overlay();
  const Step& step = run.step;
  const Result<Verification> verification =
      guarded([&] { return step.backend->policy().verifier->check(*trial_, run); });
  const bool has_faults = verification.ok() && !verification->faults.empty();
  if (has_faults || session_.cancelled) DEPUTY_TRY(write_values(overlay, run.operands));
  DEPUTY_REQUIRE(!session_.cancelled, "the invoke was cancelled");
  checks.note_check(!verification.ok() || verification->is_telling);
  if (has_faults) {
    Status status = overrule(executor, step, *verification);
    if (!step.may_fall_back) checks.fault = status;
    return status;
  }

  const std::string& doubt = verification.ok() ? verification->doubt : verification.error().message();
  if (doubt.empty()) return {};
  session_.report({.backend = step.backend->name(),
                   .kind = EventKind::not_verified,
                   .message = format("is not verified on {}: {}", label_of(overlay.graph(), step.partition), doubt),
                   .graph = overlay.index()});
  return {};
}

// This invoke goes on with the oracle's results. The nodes move once it has ended.
Status Supervisor::overrule(Executor& executor, const Step& step, const Verification& verification) {
  Overlay& overlay = planner_.overlay();
  for (const Fault& fault : verification.faults) {
    const std::string message =
        format("gave a wrong result for {}: {}", label_of(overlay.graph(), {fault.nodes}), fault.message);
    DEPUTY_REQUIRE(step.may_fall_back, "it {}", message);
    Denial& denial = session_.denials.emplace_back(Denial{step.backend, overlay.index()});
    for (const int node : fault.nodes) denial.nodes[node] = "gave a wrong result: " + fault.message;
    held_events_.push_back({step.name, EventKind::wrong_result, message, fault.nodes, overlay.index()});
  }
  DEPUTY_REQUIRE(!verification.right.empty(), "it has given a wrong result before");
  for (const auto& [tensor, value] : verification.right) {
    if (std::ranges::equal(overlay.bytes(tensor), value.bytes)) continue;
    const auto is_its_view = [&, output = tensor](const InPlaceOffer& offer) {
      return offer.output == output && is_shared_view(overlay, offer);
    };
    // The right value has nowhere to go, so the step counts as failed.
    DEPUTY_REQUIRE(std::ranges::none_of(step.offers, is_its_view),
                   "it offered {} as a view of an input, from which it differs", overlay.graph().tensor_label(tensor));
    if (storage_.is_state(tensor)) DEPUTY_TRY(storage_.will_overwrite(tensor, 0, overlay.buffer(tensor).size));
  }
  executor.outdate_device(step.partition);
  return write_values(overlay, verification.right);
}

}  // namespace deputy
