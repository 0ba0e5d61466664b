#include "deputy/runtime/execute/executor.h"

namespace deputy {

std::optional<Executor::Failure> Executor::walk(const ExecutionPlan& plan, size_t& next, size_t end) {
  const bool is_plain = devices_ == nullptr && profiler_ == nullptr;
  for (; next < end && !cancelled_.load(std::memory_order_relaxed); ++next) {
    const Step& step = *plan.steps[next];
    // A streaming model has dozens of intrinsics, each far quicker than the rest of this loop.
    if (step.intrinsic != nullptr && is_plain && !step.is_dynamic) {
      if (const Status status = step.intrinsic->run(storage_); !status.ok()) return Failure{status.error(), false};
      continue;
    }
    if (!is_plain || step.is_dynamic) {
      // Shapes may follow from values, which the host must then have.
      const Status status = stage(step, step.is_dynamic ? nullptr : step.backend);
      if (!status.ok()) return Failure{status.error(), false};
    }
    if (const Status status = run(next, step, storage_.scratch(next), step.dynamic_outputs); !status.ok())
      return Failure{status.error(), step.intrinsic == nullptr};
  }
  return std::nullopt;
}

Status Executor::stage(const Step& step, const Backend* device) {
  Status status = devices_ != nullptr ? devices_->enter(overlay_, step.partition, device) : Status();
  if (status.ok() && step.is_dynamic) status = size_outputs(step);
  if (!status.ok() && devices_ != nullptr) devices_->leave(overlay_, step.partition, false);
  return status;
}

Status Executor::size_outputs(const Step& step) {
  for (const int tensor : step.dynamic_outputs) overlay_.forget_shape(tensor);
  DEPUTY_TRY(inference_.run_late(step.partition.nodes[0]));
  for (const int tensor : step.partition.outputs) {
    if (!overlay_.has_shape(tensor)) continue;
    const size_t size = size_of_value(overlay_.tensor(tensor));
    if (overlay_.buffer(tensor).data == nullptr && std::ranges::binary_search(step.dynamic_outputs, tensor))
      DEPUTY_TRY(overlay_.allocate(tensor, size));
    DEPUTY_REQUIRE(overlay_.buffer(tensor).size == size, "{} changed its shape, which was inferred ahead of time",
                   overlay_.graph().tensor_label(tensor));
  }
  return {};
}

Status Executor::run(size_t index, const Step& step, void* scratch, std::span<const int32_t> sizable) {
  running_ = index;
  step_ = &step;
  if (profiler_ != nullptr) profiler_->begin(static_cast<int>(index), step.name);
  Status status = step.intrinsic != nullptr ? step.intrinsic->run(storage_) : run_program(step, scratch, sizable);
  if (devices_ != nullptr) devices_->leave(overlay_, step.partition, status.ok());
  if (profiler_ != nullptr) profiler_->end(status.ok());
  return status;
}

Status Executor::will_overwrite(int tensor, size_t offset, size_t size) {
  DEPUTY_REQUIRE(std::ranges::binary_search(step_->partition.outputs, tensor),
                 "cannot overwrite tensor {} in place: it is no output of the partition", tensor);
  return storage_.will_overwrite(tensor, offset, size);
}

Status Executor::run_program(const Step& step, void* scratch, std::span<const int32_t> sizable) {
  Journal& journal = storage_.journal();
  const Journal::Mark before = journal.mark();
  for (const int tensor : step.variables) DEPUTY_TRY(storage_.will_overwrite(tensor, 0, overlay_.buffer(tensor).size));

  Status status = step.program->run(overlay_, {scratch, sizable, &cancelled_, profiler_, this});
  for (const int tensor : sizable) {
    if (status.ok() && overlay_.buffer(tensor).data == nullptr)
      status = Error("its kernel did not size {}", overlay_.graph().tensor_label(tensor));
  }
  if (!status.ok()) {
    journal.undo_all(before);
  } else if (journal.mark() != before && !journal.has_state_since(before)) {
    journal.forget(before);
  }
  return status;
}

}  // namespace deputy
