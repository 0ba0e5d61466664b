#pragma once

namespace deputy {

// From now on, a forked child can join the threads that its parent had without crashing, as Mesa does in exit(). Call
// it once.
void keep_thread_handles_valid_after_fork();

}  // namespace deputy
