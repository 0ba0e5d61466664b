// A buffer that lies between marked bytes and before a page that faults.
#pragma once

#include <cstddef>

#include "deputy/base/result.h"

namespace deputy::conformance {

class FencedMemory {
 public:
  // Under AddressSanitizer, a read of anything but the buffer and `slack` bytes after it is reported too.
  FencedMemory(size_t size, size_t slack);
  FencedMemory(const FencedMemory&) = delete;
  FencedMemory& operator=(const FencedMemory&) = delete;
  ~FencedMemory();

  std::byte* data() const { return data_; }
  size_t size() const { return size_; }

  // The margins too, so that a result that depends on what lies past an end is wrong.
  void poison(std::byte value);

  // Once after each poison().
  Status check_margins() const;

 private:
  size_t size_, slack_, mapped_size_;
  std::byte *start_, *data_, *end_;
  std::byte poison_{};
};

}  // namespace deputy::conformance
