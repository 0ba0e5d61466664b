#include "memory.h"

namespace deputy::vulkan {
namespace {

struct Needs {
  VkBufferUsageFlags usage;
  VkMemoryPropertyFlags required;
  VkMemoryPropertyFlags preferred;
};

// Every device has memory with the required properties for these buffers.
Needs needs_of(Use use) {
  constexpr VkMemoryPropertyFlags kMapped = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  constexpr VkBufferUsageFlags kCopied = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
  switch (use) {
    case Use::arguments:
      return {VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | kCopied,
              VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, 0};
    case Use::upload: return {kCopied, kMapped, 0};
    case Use::download: return {kCopied, kMapped, VK_MEMORY_PROPERTY_HOST_CACHED_BIT};
    default: return {VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | kCopied, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, 0};
  }
}

// Types are sorted so that the first that fits has no properties that were not asked for.
Result<uint32_t> type_for(const VkPhysicalDeviceMemoryProperties& memory, const VkMemoryRequirements& buffer,
                          const Needs& needs) {
  for (const VkMemoryPropertyFlags wanted : {needs.required | needs.preferred, needs.required}) {
    for (uint32_t i = 0; i < memory.memoryTypeCount; ++i) {
      const VkMemoryType& type = memory.memoryTypes[i];
      if ((buffer.memoryTypeBits >> i & 1) != 0 && (type.propertyFlags & wanted) == wanted &&
          buffer.size <= memory.memoryHeaps[type.heapIndex].size) {
        return i;
      }
    }
  }
  return Error("out of device memory: no heap can hold {} bytes", buffer.size);
}

}  // namespace

Result<std::unique_ptr<Buffer>> Buffer::allocate(const Context& context, size_t size, Use use) {
  const Needs needs = needs_of(use);
  auto buffer = std::make_unique<Buffer>(VkBuffer{});
  DEPUTY_VK_CREATE(
      buffer->owned_, context.device, vkCreateBuffer,
      VkBufferCreateInfo{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = size, .usage = needs.usage});
  buffer->handle_ = buffer->owned_.get();

  VkMemoryRequirements requirements;
  vkGetBufferMemoryRequirements(context.device, buffer->handle_, &requirements);
  const uint32_t type = DEPUTY_TRY(type_for(context.memory, requirements, needs));
  DEPUTY_VK_CREATE(buffer->memory_, context.device, vkAllocateMemory,
                   VkMemoryAllocateInfo{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr, requirements.size, type});
  DEPUTY_VK(vkBindBufferMemory, context.device, buffer->handle_, buffer->memory_.get(), 0);
  if (use == Use::upload || use == Use::download) {
    void* mapped = nullptr;
    DEPUTY_VK(vkMapMemory, context.device, buffer->memory_.get(), 0, VK_WHOLE_SIZE, 0, &mapped);
    buffer->mapped_ = static_cast<std::byte*>(mapped);
  }
  return buffer;
}

}  // namespace deputy::vulkan
