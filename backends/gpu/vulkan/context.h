// A logical device with its queue and pipelines. The interpreters of a process share it, from any threads.
#pragma once

#include <atomic>
#include <mutex>

#include "instance.h"
#include "pipelines.h"

namespace deputy::vulkan {

class Context {
 public:
  // Returns the process's context for that device. It stays until the process ends or the device is lost, since making
  // one is slow.
  static Result<std::shared_ptr<Context>> shared(const PhysicalDevice& physical);

  // Returns a context on an application's device. The interpreters that use one queue share a context while any of them
  // lives.
  static Result<std::shared_ptr<Context>> borrowed(VkPhysicalDevice physical, VkDevice device, VkQueue queue,
                                                   uint32_t queue_family);

  Context(VkPhysicalDevice physical_device, VkDevice logical_device, bool owns_device, VkQueue queue, uint32_t family);

  // Returns once the device is done with the commands, or lost.
  Status submit(VkCommandBuffer commands, VkFence fence);

 private:
  std::unique_ptr<VkDevice_T, void (*)(VkDevice)> owner_;  // first, so that it goes last
  VkQueue queue_;
  std::mutex queue_mutex_;
  std::atomic<bool> is_lost_ = false;

 public:
  VkDevice device;
  uint32_t queue_family;
  uint32_t timestamp_bits;
  gpu::Limits limits;
  VkPhysicalDeviceProperties properties{};
  VkPhysicalDeviceMemoryProperties memory{};
  Pipelines pipelines;
};

}  // namespace deputy::vulkan
