#include "deputy/gpu/driver_process.h"

#include "deputy/base/immortal.h"
#include "deputy/platform/fork.h"
#include "deputy/platform/thread_handles.h"

namespace deputy::gpu {

Status claim_driver_for_this_process() {
  const ProcessStamp& first_use = immortal([] {
    keep_thread_handles_valid_after_fork();
    return ProcessStamp();
  });
  if (!first_use.is_inherited()) return {};
  return Error("its driver was started before this process was forked").with_code(ErrorCode::unavailable);
}

}  // namespace deputy::gpu
