#include "context.h"

#include <map>

namespace deputy::vulkan {
namespace {

Result<VkDevice> create_device(const PhysicalDevice& physical) {
  const float priority = 0.5f;
  const VkDeviceQueueCreateInfo queue{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                      .queueFamilyIndex = physical.queue_family,
                                      .queueCount = 1,
                                      .pQueuePriorities = &priority};
  const char* subset = "VK_KHR_portability_subset";  // must be enabled by whoever is offered it
  const VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                .queueCreateInfoCount = 1,
                                .pQueueCreateInfos = &queue,
                                .enabledExtensionCount = has_extension(physical.handle, subset) ? 1u : 0u,
                                .ppEnabledExtensionNames = &subset};
  VkDevice device{};
  DEPUTY_VK(vkCreateDevice, physical.handle, &info, nullptr, &device);
  return device;
}

}  // namespace

Context::Context(VkPhysicalDevice physical_device, VkDevice logical_device, bool owns_device, VkQueue queue,
                 uint32_t family)
    : owner_(owns_device ? logical_device : nullptr, [](VkDevice owned) { vkDestroyDevice(owned, nullptr); }),
      queue_(queue),
      device(logical_device),
      queue_family(family),
      timestamp_bits(queue_families(physical_device)[family].timestampValidBits),
      limits(limits_of(physical_device)),
      pipelines(logical_device) {
  vkGetPhysicalDeviceProperties(physical_device, &properties);
  vkGetPhysicalDeviceMemoryProperties(physical_device, &memory);
}

Result<std::shared_ptr<Context>> Context::shared(const PhysicalDevice& physical) {
  static std::mutex mutex;
  // Never destroyed: by then a driver's own static objects may be gone.
  static auto& contexts = *new std::map<VkPhysicalDevice, std::shared_ptr<Context>>;
  const std::lock_guard lock(mutex);
  std::shared_ptr<Context>& context = contexts[physical.handle];
  if (context && !context->is_lost_) return context;
  VkDevice device = DEPUTY_TRY(create_device(physical));
  VkQueue queue{};
  vkGetDeviceQueue(device, physical.queue_family, 0, &queue);
  return context = std::make_shared<Context>(physical.handle, device, true, queue, physical.queue_family);
}

Result<std::shared_ptr<Context>> Context::borrowed(VkPhysicalDevice physical, VkDevice device, VkQueue queue,
                                                   uint32_t queue_family) {
  const std::vector<VkQueueFamilyProperties> families = queue_families(physical);
  DEPUTY_REQUIRE(queue_family < families.size() && (families[queue_family].queueFlags & VK_QUEUE_COMPUTE_BIT) != 0,
                 "the device has no queue family {} that computes", queue_family);
  VkPhysicalDeviceProperties given;
  vkGetPhysicalDeviceProperties(physical, &given);
  DEPUTY_REQUIRE(given.apiVersion >= VK_API_VERSION_1_1, "{} does not have Vulkan 1.1", given.deviceName);

  static std::mutex mutex;
  static auto& contexts = *new std::map<VkQueue, std::weak_ptr<Context>>;
  const std::lock_guard lock(mutex);
  std::erase_if(contexts, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<Context> context = contexts[queue].lock();
  if (!context) contexts[queue] = context = std::make_shared<Context>(physical, device, false, queue, queue_family);
  return context;
}

Status Context::submit(VkCommandBuffer commands, VkFence fence) {
  const auto noted = [this](VkResult result, const char* call) {
    if (result == VK_ERROR_DEVICE_LOST) is_lost_ = true;
    return check(result, call);
  };
  DEPUTY_REQUIRE(!is_lost_, "the device has been lost");
  DEPUTY_VK(vkResetFences, device, 1, &fence);
  const VkSubmitInfo info{
      .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands};
  std::unique_lock lock(queue_mutex_);
  Status status = noted(vkQueueSubmit(queue_, 1, &info, fence), "vkQueueSubmit");
  if (status.ok()) {
    lock.unlock();
    status = noted(vkWaitForFences(device, 1, &fence, VK_TRUE, UINT64_MAX), "vkWaitForFences");
    if (status.ok()) return {};
    lock.lock();
  }
  // The commands may be pending, and what they use is about to be destroyed. On a lost device this too returns soon.
  static_cast<void>(vkQueueWaitIdle(queue_));
  return status;
}

}  // namespace deputy::vulkan
