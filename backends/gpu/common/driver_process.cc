#include "deputy/gpu/driver_process.h"

#include <pthread.h>
#include <sys/stat.h>

#include <atomic>

#include "deputy/base/immortal.h"
#include "deputy/platform/fork.h"

namespace deputy::gpu {
namespace {

constinit std::atomic<int> threads_at_fork = 0;  // beside the one that forks
constinit int placeholders = 0;

// That folder has a link for each thread, and two more.
void count_threads() {
  struct stat tasks {};
  threads_at_fork = stat("/proc/self/task", &tasks) == 0 ? static_cast<int>(tasks.st_nlink) - 3 : 0;
}

// Mesa joins its threads in exit(), in a forked child too. A thread's handle lies in its stack, which glibc gives to
// the child's next thread and later unmaps, so that join would crash. Threads that end at once and that nobody else
// joins take those stacks first, and keep the handles valid.
void reserve_stacks() {
  placeholders += threads_at_fork;
  for (int i = 0; i < placeholders; ++i) {
    pthread_t placeholder{};
    pthread_create(
        &placeholder, nullptr, [](void*) -> void* { return nullptr; }, nullptr);
  }
}

}  // namespace

Status claim_driver_for_this_process() {
  const ProcessStamp& first_use = immortal([] {
    pthread_atfork(count_threads, nullptr, reserve_stacks);
    return ProcessStamp();
  });
  if (!first_use.is_inherited()) return {};
  return Error("its driver was started before this process was forked").with_code(ErrorCode::unavailable);
}

}  // namespace deputy::gpu
