// Walks a plan over its storage. It decides nothing: what follows a failure is the supervisor's business.
#pragma once

#include "deputy/runtime/execute/profiler.h"
#include "deputy/runtime/storage/device_bindings.h"
#include "deputy/runtime/storage/storage.h"

namespace deputy {

// Lasts for one run.
class Executor final : private Program::Listener {
 public:
  struct Failure {
    Error error;
    bool is_programs;  // or else the model's or the application's, so that no other backend would do better
    const Step* substitute = nullptr;  // that ran in place of the planned one
  };

  struct Notice {
    size_t step;
    std::string message;
  };

  // `devices` and `profiler` may be null.
  Executor(const Session& session, Planner& planner, Storage& storage, DeviceBindings* devices, Profiler* profiler)
      : cancelled_(session.cancelled),
        overlay_(planner.overlay()),
        inference_(planner.inference()),
        storage_(storage),
        devices_(devices),
        profiler_(profiler) {}

  // Runs the steps from `next` up to `end`. If one fails, or the run is cancelled, `next` stays at that one.
  std::optional<Failure> walk(const ExecutionPlan& plan, size_t& next, size_t end);

  // The two halves of a step, for one who wants to look in between, or run another in its place. The first brings its
  // operands to `device`, or to the host if that is null, and sizes its outputs.
  Status stage(const Step& step, const Backend* device);
  // If it fails, all that it has overwritten is as it was.
  Status run(size_t index, const Step& step, void* scratch, std::span<const int32_t> sizable);

  // For one who checks a step: gives these tensors their values in the host's memory too.
  Status fetch(std::span<const int32_t> tensors) { return devices_ ? devices_->fetch(overlay_, tensors) : Status(); }
  // The host's values of the partition's outputs are the ones that count.
  void outdate_device(const Partition& partition) {
    if (devices_ != nullptr) devices_->leave(overlay_, partition, true);
  }

  // Of failures from which programs have recovered by themselves.
  std::vector<Notice>& notices() { return notices_; }

 private:
  Status size_outputs(const Step& step);
  Status run_program(const Step& step, void* scratch, std::span<const int32_t> sizable);

  Status will_overwrite(int tensor, size_t offset, size_t size) override;
  void notify(std::string_view message) override { notices_.push_back({running_, std::string(message)}); }

  const std::atomic<bool>& cancelled_;
  Overlay& overlay_;
  Inference& inference_;
  Storage& storage_;
  DeviceBindings* devices_;
  Profiler* profiler_;
  size_t running_ = 0;
  const Step* step_ = nullptr;
  std::vector<Notice> notices_;
};

}  // namespace deputy
