#include "applications.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <vulkan/vulkan.h>

namespace deputy::test {
namespace {

void succeed(int code) {
  if (code < 0) throw std::runtime_error(format("the application's own call failed with {}", code));
}

class VulkanApplication final : public GpuApplication {
 public:
  VulkanApplication() {
    const VkApplicationInfo about{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_1};
    const VkInstanceCreateInfo instance{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &about};
    succeed(vkCreateInstance(&instance, nullptr, &instance_));
    uint32_t one = 1;
    succeed(vkEnumeratePhysicalDevices(instance_, &one, &physical_));
    const float priority = 1;
    const VkDeviceQueueCreateInfo queue{VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0, 0, 1, &priority};
    const VkDeviceCreateInfo device{VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, nullptr, 0, 1, &queue};
    succeed(vkCreateDevice(physical_, &device, nullptr, &device_));
    vkGetDeviceQueue(device_, 0, 0, &queue_);
  }

  ~VulkanApplication() override {
    for (const auto& [buffer, backing] : buffers_) {
      vkDestroyBuffer(device_, buffer, nullptr);
      vkFreeMemory(device_, backing.memory, nullptr);
    }
    vkDestroyDevice(device_, nullptr);
    vkDestroyInstance(instance_, nullptr);
  }

  std::vector<BackendOption> options() const override {
    return {{"vk_physical_device", "", physical_}, {"vk_device", "", device_}, {"vk_queue", "", queue_}};
  }

  DeviceBuffer create(const std::vector<float>& contents) override {
    const VkBufferCreateInfo info{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                  .size = std::span(contents).size_bytes(),
                                  .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                           VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    VkBuffer buffer{};
    succeed(vkCreateBuffer(device_, &info, nullptr, &buffer));
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(device_, buffer, &needs);
    const VkMemoryAllocateInfo allocation{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr, needs.size, mappable(needs)};
    Backing& backing = buffers_[buffer];
    succeed(vkAllocateMemory(device_, &allocation, nullptr, &backing.memory));
    succeed(vkBindBufferMemory(device_, buffer, backing.memory, 0));
    succeed(vkMapMemory(device_, backing.memory, 0, VK_WHOLE_SIZE, 0, &backing.mapped));
    std::memcpy(backing.mapped, contents.data(), info.size);
    return {DEPUTY_MEMORY_VULKAN_BUFFER, buffer, info.size};
  }

  std::vector<float> read(const DeviceBuffer& buffer) override {
    const auto* floats = static_cast<const float*>(buffers_.at(static_cast<VkBuffer>(buffer.handle())).mapped);
    const std::span values(floats, buffer.size() / sizeof(float));
    return {values.begin(), values.end()};
  }

 private:
  struct Backing {
    VkDeviceMemory memory{};
    void* mapped = nullptr;
  };

  uint32_t mappable(const VkMemoryRequirements& needs) const {
    VkPhysicalDeviceMemoryProperties all;
    vkGetPhysicalDeviceMemoryProperties(physical_, &all);
    uint32_t type = 0;
    while ((needs.memoryTypeBits >> type & 1) == 0 ||
           (all.memoryTypes[type].propertyFlags & VK_MEMORY_PROPERTY_HOST_COHERENT_BIT) == 0) {
      ++type;
    }
    return type;
  }

  VkInstance instance_{};
  VkPhysicalDevice physical_{};
  VkDevice device_{};
  VkQueue queue_{};
  std::map<VkBuffer, Backing> buffers_;
};

class OpenClApplication final : public GpuApplication {
 public:
  OpenClApplication() {
    cl_platform_id platform = nullptr;
    cl_device_id device = nullptr;
    succeed(clGetPlatformIDs(1, &platform, nullptr));
    succeed(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr));
    context_ = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
    queue_ = clCreateCommandQueue(context_, device, 0, nullptr);
  }

  ~OpenClApplication() override {
    std::ranges::for_each(buffers_, clReleaseMemObject);
    clReleaseCommandQueue(queue_);
    clReleaseContext(context_);
  }

  std::vector<BackendOption> options() const override { return {{"cl_queue", "", queue_}}; }

  DeviceBuffer create(const std::vector<float>& contents) override {
    const size_t size = std::span(contents).size_bytes();
    cl_int error = CL_SUCCESS;
    buffers_.push_back(
        clCreateBuffer(context_, CL_MEM_COPY_HOST_PTR, size, const_cast<float*>(contents.data()), &error));
    succeed(error);
    return {DEPUTY_MEMORY_OPENCL_BUFFER, buffers_.back(), size};
  }

  std::vector<float> read(const DeviceBuffer& buffer) override {
    std::vector<float> floats(buffer.size() / sizeof(float));
    succeed(clEnqueueReadBuffer(queue_, static_cast<cl_mem>(buffer.handle()), CL_TRUE, 0, buffer.size(), floats.data(),
                                0, nullptr, nullptr));
    return floats;
  }

 private:
  cl_context context_ = nullptr;
  cl_command_queue queue_ = nullptr;
  std::vector<cl_mem> buffers_;
};

}  // namespace

std::unique_ptr<GpuApplication> GpuApplication::start(const std::string& backend) {
  if (backend == "vulkan") return std::make_unique<VulkanApplication>();
  return std::make_unique<OpenClApplication>();
}

}  // namespace deputy::test
