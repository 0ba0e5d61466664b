#pragma once

#include <sys/types.h>

#include <memory>
#include <vector>

#include "deputy/base/result.h"

namespace deputy::worker {

// A child whose standard input and output are one socket of ours. It ends with this object.
class Process {
 public:
  static constexpr int kSharedDescriptor = 3;

  // The child gets `shared`, if that is not -1, as kSharedDescriptor, and no other descriptor of ours but standard
  // error.
  static Result<std::unique_ptr<Process>> start(const std::vector<std::string>& command, int shared);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  int socket() const { return socket_; }

  // Gives it that long to end by itself, and says how it did: "died of SIGSEGV". Empty if it had to be killed.
  std::string stop(int grace_ms);

 private:
  Process() = default;

  pid_t id_ = -1;
  pid_t parent_ = -1;
  int socket_ = -1;
};

// Words, which single or double quotes may protect. Nothing else is special, as no shell sees them.
Result<std::vector<std::string>> split_command(std::string_view command);

}  // namespace deputy::worker
