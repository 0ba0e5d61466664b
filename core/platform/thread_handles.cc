#include "deputy/platform/thread_handles.h"

#include <pthread.h>
#include <sys/stat.h>

#include <atomic>

namespace deputy {
namespace {

constinit std::atomic<int> threads_at_fork = 0;  // not counting the one that forks
constinit int placeholder_threads = 0;

// That folder has a link for each thread, and two more.
void count_threads() {
  struct stat tasks {};
  threads_at_fork = stat("/proc/self/task", &tasks) == 0 ? static_cast<int>(tasks.st_nlink) - 3 : 0;
}

// A thread's handle lies in its stack. In a forked child, glibc gives that stack to the next new thread and later
// unmaps it, so a join through the old handle would crash. These placeholder threads take the stacks first. They end at
// once and nobody else joins them, so the stacks stay mapped.
void reserve_stacks() {
  placeholder_threads += threads_at_fork;
  for (int i = 0; i < placeholder_threads; ++i) {
    pthread_t placeholder{};
    pthread_create(
        &placeholder, nullptr, [](void*) -> void* { return nullptr; }, nullptr);
  }
}

}  // namespace

void keep_thread_handles_valid_after_fork() { pthread_atfork(count_threads, nullptr, reserve_stacks); }

}  // namespace deputy
