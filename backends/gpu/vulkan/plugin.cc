#include "recording.h"

namespace deputy::vulkan {
namespace {

std::string compiler_of(const VkPhysicalDeviceProperties& device) {
  return format("vulkan {} {} {} {} {}", device.deviceName, device.vendorID, device.deviceID, device.driverVersion,
                join(device.pipelineCacheUUID));
}

class Device final : public gpu::Device {
 public:
  Device(std::shared_ptr<Context> context, bool is_borrowed, const std::string& cache)
      : context_(std::move(context)), is_borrowed_(is_borrowed), cache_(cache, compiler_of(context_->properties)) {}

  gpu::Limits limits() const override { return context_->limits; }
  bool has_clock() const override { return context_->timestamp_bits > 0; }

  Result<std::unique_ptr<gpu::Buffer>> allocate(size_t size) override {
    return DEPUTY_TRY(Buffer::allocate(*context_, size, Use::kernels));
  }

  // Vulkan cannot report a VkBuffer's size or device, so neither can be checked.
  Result<std::unique_ptr<gpu::Buffer>> borrow(void* handle, size_t) override {
    DEPUTY_REQUIRE(is_borrowed_, "an application's VkBuffer needs its device too: give the option vk_device");
    return std::make_unique<Buffer>(static_cast<VkBuffer>(handle));
  }

  Result<std::unique_ptr<gpu::Recording>> record(const gpu::Schedule& schedule, gpu::Timing timing) override {
    return vulkan::record(*context_, cache_, schedule, timing);
  }

 private:
  std::shared_ptr<Context> context_;
  bool is_borrowed_;
  gpu::KernelCache cache_;
};

Result<std::vector<gpu::DeviceName>> device_names() {
  std::vector<gpu::DeviceName> names;
  for (const PhysicalDevice& device : DEPUTY_TRY(physical_devices())) names.push_back(device.name);
  return names;
}

Result<std::shared_ptr<Context>> context_for(const sdk::Config& config) {
  auto* physical = static_cast<VkPhysicalDevice>(config.handle("vk_physical_device"));
  auto* device = static_cast<VkDevice>(config.handle("vk_device"));
  auto* queue = static_cast<VkQueue>(config.handle("vk_queue"));
  if (physical == nullptr && device == nullptr && queue == nullptr) {
    const std::vector<PhysicalDevice> devices = DEPUTY_TRY(physical_devices());
    return Context::shared(
        devices.at(DEPUTY_TRY(gpu::choose_device(DEPUTY_TRY(device_names()), config.text("device")))));
  }
  DEPUTY_REQUIRE(physical != nullptr && device != nullptr && queue != nullptr,
                 "the options vk_physical_device, vk_device and vk_queue go together");
  DEPUTY_REQUIRE(config.text("device") == "auto", "the options device and vk_device exclude each other");
  const int64_t family = config.integer("vk_queue_family");
  DEPUTY_REQUIRE(std::in_range<uint32_t>(family), "the device has no queue family {}", family);
  return Context::borrowed(physical, device, queue, static_cast<uint32_t>(family));
}

Result<std::unique_ptr<gpu::Device>> open(const sdk::Config& config) {
  return std::make_unique<Device>(DEPUTY_TRY(context_for(config)), config.handle("vk_device") != nullptr,
                                  config.text("cache"));
}

gpu::Driver driver() {
  return {"vulkan",
          "Compute shaders on any device of Vulkan 1.1",
          DEPUTY_MEMORY_VULKAN_BUFFER,
          {{"vk_physical_device", DEPUTY_OPTION_HANDLE, "", "an application's VkPhysicalDevice"},
           {"vk_device", DEPUTY_OPTION_HANDLE, "", "its VkDevice, on which its buffers are"},
           {"vk_queue", DEPUTY_OPTION_HANDLE, "", "a VkQueue of that device that computes"},
           {"vk_queue_family", DEPUTY_OPTION_INT, "0", "the family of that queue"}},
          device_names,
          open};
}

}  // namespace
}  // namespace deputy::vulkan

DEPUTY_PLUGIN(deputy::gpu::describe(deputy::vulkan::driver()))
