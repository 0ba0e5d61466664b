#pragma once

#include <span>

#include "deputy/base/result.h"
#include "deputy/platform/fork.h"

namespace deputy::worker {

// The memory in which a run's tensors lie. Two processes can share it, and neither can shrink it under the other.
class Region {
 public:
  static Result<Region> create();
  explicit Region(int descriptor) : descriptor_(descriptor) {}  // which becomes its own
  Region(Region&& other) noexcept;
  Region& operator=(Region&& other) noexcept;
  ~Region();

  int descriptor() const { return descriptor_; }
  std::span<std::byte> bytes() const { return bytes_; }

  // To at least this size. The contents stay, but may move.
  Status grow(size_t size);

 private:
  int descriptor_;
  std::span<std::byte> bytes_;
  ProcessStamp stamp_;
};

}  // namespace deputy::worker
