#pragma once

#include "context.h"

namespace deputy::opencl {

struct Buffer final : gpu::Buffer {
  explicit Buffer(Owned<cl_mem> owned) : memory(std::move(owned)) {}

  Owned<cl_mem> memory;
};

// OpenCL 1.2 records nothing, so this has kernels with their arguments set, which a run enqueues and waits for once.
Result<std::unique_ptr<gpu::Recording>> record(Context& context, cl_command_queue queue, const gpu::KernelCache& cache,
                                               const gpu::Schedule& schedule, gpu::Timing timing);

}  // namespace deputy::opencl
