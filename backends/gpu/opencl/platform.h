// The devices that OpenCL finds.
#pragma once

#include "calls.h"
#include "deputy/gpu/backend.h"

namespace deputy::opencl {

// Those that can run the kernels, of all platforms; at least one.
Result<std::vector<cl_device_id>> usable_devices();

Status expect_usable(cl_device_id device);
gpu::DeviceName name_of(cl_device_id device);
gpu::Limits limits_of(cl_device_id device);

// Whatever a program's binary depends on.
std::string compiler_of(cl_device_id device);

}  // namespace deputy::opencl
