#pragma once

#include "context.h"

namespace deputy::vulkan {

enum class Use {
  kernels,    // on the device
  arguments,  // on the device too, and read as uniforms
  upload,
  download,
};

class Buffer final : public gpu::Buffer {
 public:
  static Result<std::unique_ptr<Buffer>> allocate(const Context& context, size_t size, Use use);
  explicit Buffer(VkBuffer handle) : handle_(handle) {}  // which stays its owner's

  VkBuffer handle() const { return handle_; }
  std::byte* mapped() const { return mapped_; }  // null for the kernels'; always coherent

 private:
  Owned<VkDeviceMemory, vkFreeMemory> memory_;
  Owned<VkBuffer, vkDestroyBuffer> owned_;
  VkBuffer handle_;
  std::byte* mapped_ = nullptr;
};

}  // namespace deputy::vulkan
