#include "recording.h"

namespace deputy::opencl {
namespace {

cl_mem memory_of(const gpu::Slice& slice) { return static_cast<const Buffer*>(slice.buffer)->memory.get(); }

class Recording final : public gpu::Recording {
 public:
  Recording(Context& context, cl_command_queue queue, const gpu::Schedule& schedule)
      : context_(context), queue_(queue), uploads_(schedule.uploads), downloads_(schedule.downloads) {}

  Status prepare(const gpu::KernelCache& cache, const std::vector<gpu::Launch>& launches, gpu::Timing timing) {
    // Profiling slows a queue down, so it has one of its own.
    if (timing == gpu::Timing::on) {
      profiled_queue_ =
          DEPUTY_CL_CREATE(clCreateCommandQueue, context_.handle(), context_.device(), CL_QUEUE_PROFILING_ENABLE);
    }
    for (const gpu::Launch& launch : launches) {
      Owned<cl_kernel> kernel = DEPUTY_TRY(context_.kernel_for(launch.variant, cache));
      for (int slot = 0; slot < gpu::kSlots; ++slot) {
        cl_mem memory = DEPUTY_TRY(view_of(launch.slices[slot]));
        DEPUTY_CL(clSetKernelArg, kernel.get(), slot, sizeof(cl_mem), static_cast<void*>(&memory));
      }
      DEPUTY_CL(clSetKernelArg, kernel.get(), gpu::kSlots, sizeof launch.common, &launch.common);
      DEPUTY_CL(clSetKernelArg, kernel.get(), gpu::kSlots + 1, launch.parameters.size(), launch.parameters.data());
      const size_t group = launch.variant.spec_constants[gpu::GROUP_SIZE];
      calls_.push_back({std::move(kernel), group * launch.common.groups, group});
    }
    return {};
  }

  Status run(std::span<const void* const> sources, std::span<void* const> destinations,
             std::span<gpu::Interval> intervals) override {
    Status status = profiled_queue_ ? check(clFinish(queue_), "clFinish") : Status();
    cl_command_queue queue = profiled_queue_ ? profiled_queue_.get() : queue_;
    if (status.ok()) status = enqueue(queue, sources, destinations);
    const Status finished = check(clFinish(queue), "clFinish");  // after a failure too: it may be using host memory
    if (status.ok()) status = finished.ok() ? check_events(intervals) : finished;
    events_.clear();
    if (!status.ok()) context_.mark_failed();
    return status;
  }

 private:
  struct Call {
    Owned<cl_kernel> kernel;
    size_t threads;
    size_t group;
  };

  // A kernel's argument has no offset, so a slice inside a buffer becomes a sub-buffer.
  Result<cl_mem> view_of(const gpu::Slice& slice) {
    if (slice.buffer == nullptr) return cl_mem{};
    if (slice.offset == 0) return memory_of(slice);
    Owned<cl_mem>& view = views_[{slice.buffer, slice.offset, slice.size}];
    const cl_buffer_region region{slice.offset, slice.size_in_words()};
    if (!view) view = DEPUTY_CL_CREATE(clCreateSubBuffer, memory_of(slice), 0, CL_BUFFER_CREATE_TYPE_REGION, &region);
    return view.get();
  }

  // The queue is in order. Only launches that are timed, and the last command of all, have events.
  Status enqueue(cl_command_queue queue, std::span<const void* const> sources, std::span<void* const> destinations) {
    for (size_t i = 0; i < uploads_.size(); ++i) {
      DEPUTY_CL(clEnqueueWriteBuffer, queue, memory_of(uploads_[i]), CL_FALSE, uploads_[i].offset, uploads_[i].size,
                sources[i], 0, nullptr, nullptr);
    }
    for (const Call& call : calls_) {
      cl_event event = nullptr;
      DEPUTY_CL(clEnqueueNDRangeKernel, queue, call.kernel.get(), 1, nullptr, &call.threads, &call.group, 0, nullptr,
                profiled_queue_ ? &event : nullptr);
      if (event != nullptr) events_.emplace_back(event);
    }
    for (size_t i = 0; i < downloads_.size(); ++i) {
      DEPUTY_CL(clEnqueueReadBuffer, queue, memory_of(downloads_[i]), CL_FALSE, downloads_[i].offset,
                downloads_[i].size, destinations[i], 0, nullptr, nullptr);
    }
    cl_event last = nullptr;
    DEPUTY_CL(clEnqueueMarkerWithWaitList, queue, 0, nullptr, &last);
    events_.emplace_back(last);
    return {};
  }

  // clFinish may succeed although a command was terminated, which only the events tell.
  Status check_events(std::span<gpu::Interval> intervals) const {
    const auto outcome = info<cl_int>(clGetEventInfo, events_.back().get(), CL_EVENT_COMMAND_EXECUTION_STATUS);
    if (outcome < 0) return check(outcome, "a command");
    const auto time_of = [&](size_t launch, cl_profiling_info moment) {
      return static_cast<int64_t>(info<cl_ulong>(clGetEventProfilingInfo, events_[launch].get(), moment));
    };
    for (size_t i = 0; i < intervals.size(); ++i) {
      const int64_t start = time_of(0, CL_PROFILING_COMMAND_START);
      intervals[i] = {time_of(i, CL_PROFILING_COMMAND_START) - start, time_of(i, CL_PROFILING_COMMAND_END) - start};
    }
    return {};
  }

  Context& context_;
  cl_command_queue queue_;
  Owned<cl_command_queue> profiled_queue_;
  std::vector<gpu::Slice> uploads_;
  std::vector<gpu::Slice> downloads_;
  std::map<std::tuple<const gpu::Buffer*, size_t, size_t>, Owned<cl_mem>> views_;
  std::vector<Call> calls_;
  std::vector<Owned<cl_event>> events_;  // of the current run
};

}  // namespace

Result<std::unique_ptr<gpu::Recording>> record(Context& context, cl_command_queue queue, const gpu::KernelCache& cache,
                                               const gpu::Schedule& schedule, gpu::Timing timing) {
  auto recording = std::make_unique<Recording>(context, queue, schedule);
  DEPUTY_TRY(recording->prepare(cache, schedule.launches, timing));
  return recording;
}

}  // namespace deputy::opencl
