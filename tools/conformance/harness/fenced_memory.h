// A buffer that lies between marked bytes and before a page that faults.
#pragma once

#include <cstddef>

#include "deputy/base/result.h"
#include "deputy/platform/guarded_pages.h"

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

  // Fills the buffer and its margins, so that a result which depends on bytes past either end comes out wrong.
  void poison(std::byte value);

  // Fails if a margin has been written to. Call it once after each poison().
  Status check_margins() const;

  bool is_all_poison() const;  // the buffer, without its margins

 private:
  size_t size_, slack_;
  GuardedPages pages_;
  std::byte *start_, *end_, *data_;
  std::byte poison_{};
};

}  // namespace deputy::conformance
