// The supervisor's part in the option `verify`.
#include <algorithm>
#include <cstring>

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

}  // namespace

Status Supervisor::run_verified(Executor& executor, size_t index, const Step& step, void* scratch, Watch& watch) {
  Overlay& overlay = planner_.overlay();
  const Backend& backend = *step.backend;
  Trial trial = planner_.trial();
  const Values operands = operands_of(overlay, step.partition);
  const Status status = executor.run(index, step, scratch, watch.step->dynamic_outputs);
  const Result<Verification> verification =
      status.ok() ? backend.policy().verifier->check(trial, step.partition, operands,
                                                     results_of(overlay, step.partition, operands))
                  : status.error();
  if (verification.ok() && verification->faults.empty() && !session_.cancelled) return {};
  if (verification.ok() || !status.ok() || session_.cancelled) DEPUTY_TRY(write_values(overlay, operands));
  DEPUTY_TRY(status);
  DEPUTY_REQUIRE(!session_.cancelled, "the invoke was cancelled");
  if (verification.ok()) return overrule(step, *verification);
  session_.report({.backend = backend.name(),
                   .kind = EventKind::not_verified,
                   .message = format("is not verified on {}: {}", label_of(overlay.graph(), step.partition),
                                     verification.error().message()),
                   .graph = overlay.index()});
  return {};
}

// This invoke goes on with the oracle's results. The nodes move once it has ended.
Status Supervisor::overrule(const Step& step, const Verification& verification) {
  Overlay& overlay = planner_.overlay();
  for (const Fault& fault : verification.faults) {
    const std::string message =
        format("gave a wrong result for {}: {}", label_of(overlay.graph(), {fault.nodes}), fault.message);
    DEPUTY_REQUIRE(step.may_fall_back, "it {}", message);
    Denial& denial = session_.denials.emplace_back(Denial{step.backend, overlay.index()});
    for (const int node : fault.nodes) denial.nodes[node] = "gave a wrong result: " + fault.message;
    held_events_.push_back({step.name, EventKind::wrong_result, message, fault.nodes, overlay.index()});
  }
  for (const auto& [tensor, value] : verification.right) {
    if (std::ranges::equal(overlay.bytes(tensor), value.bytes)) continue;
    const auto is_shared_view = [&, output = tensor](const InPlaceOffer& offer) {
      return offer.output == output && offer.kind == InPlaceOffer::Kind::view &&
             overlay.buffer(offer.input).data == overlay.buffer(output).data;
    };
    // The right value has nowhere to go, so the step counts as failed.
    DEPUTY_REQUIRE(std::ranges::none_of(step.offers, is_shared_view),
                   "it offered {} as a view of an input, from which it differs", overlay.graph().tensor_label(tensor));
    if (storage_.is_state(tensor)) DEPUTY_TRY(storage_.will_overwrite(tensor, 0, overlay.buffer(tensor).size));
  }
  return write_values(overlay, verification.right);
}

}  // namespace deputy
