#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace deputy {

// Names an application's buffer on a device, such as a VkBuffer. Make one for each buffer and keep it: a backend may
// record its commands for the few that it has seen last, and a new one always counts as another buffer.
class DeviceBuffer {
 public:
  // `memory` is a DEPUTY_MEMORY_* kind, and `size` is what the buffer has.
  DeviceBuffer(int32_t memory, void* handle, size_t size) : memory_(memory), handle_(handle), size_(size) {}

  int32_t memory() const { return memory_; }
  void* handle() const { return handle_; }
  size_t size() const { return size_; }
  uint64_t identity() const { return identity_; }

 private:
  static inline std::atomic<uint64_t> count_ = 0;

  int32_t memory_;
  void* handle_;
  size_t size_;
  uint64_t identity_ = ++count_;
};

}  // namespace deputy
