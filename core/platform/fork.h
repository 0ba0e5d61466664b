// A forked child has its parent's memory and descriptors, but only the thread that forked.
#pragma once

#include <cstdint>
#include <mutex>

namespace deputy {

// How many forks lie between the process that loaded this code and the current one.
uint32_t fork_count();

// Remembers in which process its owner was made.
class ProcessStamp {
 public:
  bool is_inherited() const { return forks_ != fork_count(); }

 private:
  uint32_t forks_ = fork_count();
};

// Guards the tables that all of a process's interpreters share. A fork waits for it, so a child never finds it locked.
// Hold it briefly, and call no foreign code meanwhile.
std::mutex& process_mutex();

}  // namespace deputy
