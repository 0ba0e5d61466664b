#include "instance.h"

#include <mutex>

namespace deputy::vulkan {
namespace {

Error unavailable(const Error& cause) { return cause.with_code(ErrorCode::unavailable); }

Result<VkInstance> shared_instance() {
  static std::mutex mutex;
  static VkInstance instance{};
  const std::lock_guard lock(mutex);
  if (instance != VK_NULL_HANDLE) return instance;
  const VkApplicationInfo application{
      .sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .pEngineName = "Deputy", .apiVersion = VK_API_VERSION_1_1};
  const VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application};
  VkInstance made{};
  const VkResult result = vkCreateInstance(&info, nullptr, &made);
  if (result == VK_ERROR_INCOMPATIBLE_DRIVER)
    return unavailable(Error("the Vulkan loader finds no driver: install the GPU's, or Mesa's for software"));
  DEPUTY_TRY(check(result, "vkCreateInstance"));
  return instance = made;
}

gpu::DeviceKind kind_of(VkPhysicalDeviceType type) {
  switch (type) {
    case VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU: return gpu::DeviceKind::discrete;
    case VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU: return gpu::DeviceKind::integrated;
    case VK_PHYSICAL_DEVICE_TYPE_CPU: return gpu::DeviceKind::software;
    default: return gpu::DeviceKind::other;
  }
}

// Only two vendors have an extension that gives the number. For the rest it is a guess from the kind of device.
int compute_units_of(VkPhysicalDevice device, VkPhysicalDeviceType type) {
  VkPhysicalDeviceShaderSMBuiltinsPropertiesNV nvidia{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV};
  VkPhysicalDeviceShaderCorePropertiesAMD amd{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_AMD};
  VkPhysicalDeviceProperties2 all{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
  if (has_extension(device, VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME)) all.pNext = &nvidia;
  if (has_extension(device, VK_AMD_SHADER_CORE_PROPERTIES_EXTENSION_NAME)) all.pNext = &amd;
  vkGetPhysicalDeviceProperties2(device, &all);
  const uint32_t told =
      nvidia.shaderSMCount + amd.shaderEngineCount * amd.shaderArraysPerEngineCount * amd.computeUnitsPerShaderArray;
  return told > 0 ? static_cast<int>(told) : kind_of(type) == gpu::DeviceKind::discrete ? 32 : 8;
}

}  // namespace

std::vector<VkQueueFamilyProperties> queue_families(VkPhysicalDevice device) {
  uint32_t count = 0;
  vkGetPhysicalDeviceQueueFamilyProperties(device, &count, nullptr);
  std::vector<VkQueueFamilyProperties> families(count);
  vkGetPhysicalDeviceQueueFamilyProperties(device, &count, families.data());
  return families;
}

bool has_extension(VkPhysicalDevice device, std::string_view name) {
  uint32_t count = 0;
  if (vkEnumerateDeviceExtensionProperties(device, nullptr, &count, nullptr) != VK_SUCCESS) return false;
  std::vector<VkExtensionProperties> extensions(count);
  if (vkEnumerateDeviceExtensionProperties(device, nullptr, &count, extensions.data()) < 0) return false;
  return std::ranges::any_of(extensions, [&](const auto& extension) { return extension.extensionName == name; });
}

Result<std::vector<PhysicalDevice>> physical_devices() {
  VkInstance instance = DEPUTY_TRY(shared_instance());
  uint32_t count = 0;
  // The loader fails like this if its drivers are there but none has a device.
  if (const VkResult result = vkEnumeratePhysicalDevices(instance, &count, nullptr);
      result != VK_ERROR_INITIALIZATION_FAILED) {
    DEPUTY_TRY(check(result, "vkEnumeratePhysicalDevices"));
  } else {
    count = 0;
  }
  std::vector<VkPhysicalDevice> handles(count);
  if (count > 0) DEPUTY_VK(vkEnumeratePhysicalDevices, instance, &count, handles.data());
  handles.resize(count);

  std::vector<PhysicalDevice> devices;
  for (VkPhysicalDevice handle : handles) {
    VkPhysicalDeviceProperties properties;
    vkGetPhysicalDeviceProperties(handle, &properties);
    const std::vector<VkQueueFamilyProperties> families = queue_families(handle);
    const auto family =
        std::ranges::find_if(families, [](const auto& f) { return f.queueFlags & VK_QUEUE_COMPUTE_BIT; });
    if (properties.apiVersion < VK_API_VERSION_1_1 || family == families.end()) continue;
    devices.push_back(
        {handle,
         {properties.deviceName, kind_of(properties.deviceType), format("{:#x}", properties.driverVersion)},
         static_cast<uint32_t>(family - families.begin())});
  }
  if (!devices.empty()) return devices;
  return unavailable(count == 0 ? Error("the Vulkan drivers find no device")
                                : Error("no device has Vulkan 1.1 with a queue that computes"));
}

gpu::Limits limits_of(VkPhysicalDevice device) {
  VkPhysicalDeviceMaintenance3Properties more{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES};
  VkPhysicalDeviceProperties2 all{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &more};
  vkGetPhysicalDeviceProperties2(device, &all);
  const VkPhysicalDeviceLimits& limits = all.properties.limits;
  const auto small = [](uint32_t a, uint32_t b) { return static_cast<int>(std::min({a, b, uint32_t{INT32_MAX}})); };
  return {.group_size = small(limits.maxComputeWorkGroupInvocations, limits.maxComputeWorkGroupSize[0]),
          .shared_bytes = limits.maxComputeSharedMemorySize,
          .buffers = small(limits.maxPerStageDescriptorStorageBuffers, limits.maxDescriptorSetStorageBuffers),
          .slice_bytes = limits.maxStorageBufferRange,
          .buffer_bytes = more.maxMemoryAllocationSize,
          .alignment = std::max<size_t>(limits.minStorageBufferOffsetAlignment, gpu::kQuadBytes),
          .compute_units = compute_units_of(device, all.properties.deviceType)};
}

}  // namespace deputy::vulkan
