#pragma once

#include "deputy/base/result.h"

namespace deputy::gpu {

// Call it before the driver. A driver's threads and devices stay with the process that started it, so in a forked
// child, where a call would hang, this fails with ErrorCode::unavailable.
Status claim_driver_for_this_process();

}  // namespace deputy::gpu
