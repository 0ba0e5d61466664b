#pragma once

#include <span>

#include "deputy/platform/descriptor.h"

namespace deputy {

// Memory that two processes can map through one descriptor. Either can grow it, but neither can shrink it, which would
// make the other's accesses fault.
class SharedMemory {
 public:
  static Result<SharedMemory> create();
  explicit SharedMemory(Descriptor file) : file_(std::move(file)) {}  // of memory that another process has created
  SharedMemory(SharedMemory&& other) noexcept;
  SharedMemory& operator=(SharedMemory&& other) noexcept;
  ~SharedMemory();

  int descriptor() const { return file_.number(); }
  std::span<std::byte> bytes() const { return bytes_; }

  // Maps at least `size` bytes. The contents stay, but their address may change.
  Status grow(size_t size);

 private:
  Descriptor file_;
  std::span<std::byte> bytes_;
};

}  // namespace deputy
