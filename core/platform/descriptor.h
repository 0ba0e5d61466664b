#pragma once

#include "deputy/base/bytes.h"
#include "deputy/base/result.h"
#include "deputy/platform/fork.h"

namespace deputy {

// Owns a file descriptor. Only the process that made this object closes it: a forked child may have closed it already,
// as a daemon does, and opened a file of its own under the same number.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept;
  Descriptor& operator=(Descriptor&& other) noexcept;
  ~Descriptor();

  int number() const { return number_; }  // -1 if it owns none
  bool is_open() const { return number_ >= 0; }

 private:
  int number_ = -1;
  ProcessStamp stamp_;
};

// Makes a file that exists only in memory. Its position is at the start.
Result<Descriptor> make_memory_file(const char* name, Bytes contents = {});

// Waits until no other process holds the folder's lock, and takes it. Closing the descriptor releases the lock. The
// error is the system's reason alone.
Result<Descriptor> lock_folder(const std::string& folder);

}  // namespace deputy
