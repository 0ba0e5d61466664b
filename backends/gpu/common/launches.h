// From steps to what a driver records.
#pragma once

#include "deputy/gpu/device.h"
#include "deputy/gpu/step.h"

namespace deputy::gpu {

std::vector<Launch> launches_for(const Steps& steps, const std::function<Slice(const Value*)>& slice_of);

}  // namespace deputy::gpu
