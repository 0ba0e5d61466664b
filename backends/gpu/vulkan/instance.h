// The devices that Vulkan finds.
#pragma once

#include "calls.h"
#include "deputy/gpu/backend.h"

namespace deputy::vulkan {

struct PhysicalDevice {
  VkPhysicalDevice handle{};
  gpu::DeviceName name;
  uint32_t queue_family = 0;  // the first that computes
};

// Those of Vulkan 1.1 or later that can compute; at least one. Their instance lasts as long as the process.
Result<std::vector<PhysicalDevice>> physical_devices();

std::vector<VkQueueFamilyProperties> queue_families(VkPhysicalDevice device);
bool has_extension(VkPhysicalDevice device, std::string_view name);
gpu::Limits limits_of(VkPhysicalDevice device);

}  // namespace deputy::vulkan
