#pragma once

#include "memory.h"

namespace deputy::vulkan {

// One command buffer: copies from staging memory, the launches with barriers between them, and copies back.
Result<std::unique_ptr<gpu::Recording>> record(Context& context, const gpu::KernelCache& cache,
                                               const gpu::Schedule& schedule, gpu::Timing timing);

}  // namespace deputy::vulkan
