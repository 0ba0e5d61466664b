#include "meddler.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>
#include <vulkan/vulkan.h>

#include <cstdlib>
#include <cstring>
#include <fstream>
#include <string>

namespace {

bool is_on(const char* mode) {
  const char* chosen = std::getenv("MEDDLE");
  return chosen != nullptr && std::strcmp(chosen, mode) == 0;
}

// A plugin's libraries are its own, where RTLD_NEXT does not look. Oclgrind comes as a preloaded one.
void* real(const char* name) {
  if (void* next = dlsym(RTLD_NEXT, name)) return next;
  return dlsym(dlopen(name[0] == 'v' ? "libvulkan.so.1" : "libOpenCL.so.1", RTLD_NOW | RTLD_NOLOAD), name);
}

#define REAL(function) reinterpret_cast<decltype(&(function))>(real(#function))

void lower(VkPhysicalDeviceLimits& limits) {
  if (!is_on("least")) return;
  limits.maxComputeWorkGroupInvocations = limits.maxComputeWorkGroupSize[0] = 128;
  limits.maxComputeSharedMemorySize = 16384;
  limits.minStorageBufferOffsetAlignment = limits.minUniformBufferOffsetAlignment = 256;
  limits.maxComputeWorkGroupCount[0] = 7;  // really 65535, which only a huge tensor would pass
}

}  // namespace

Counts& meddler_counts() {
  static thread_local Counts counts;
  return counts;
}

VkResult vkEnumeratePhysicalDevices(VkInstance instance, uint32_t* count, VkPhysicalDevice* devices) {
  if (!is_on("no_device")) return REAL(vkEnumeratePhysicalDevices)(instance, count, devices);
  *count = 0;
  return VK_SUCCESS;
}

VkResult vkAllocateMemory(VkDevice device, const VkMemoryAllocateInfo* info, const VkAllocationCallbacks* host,
                          VkDeviceMemory* memory) {
  ++meddler_counts().allocations;
  return is_on("no_memory") ? VK_ERROR_OUT_OF_DEVICE_MEMORY : REAL(vkAllocateMemory)(device, info, host, memory);
}

VkResult vkWaitForFences(VkDevice device, uint32_t count, const VkFence* fences, VkBool32 all, uint64_t timeout) {
  ++meddler_counts().submissions;
  const VkResult result = REAL(vkWaitForFences)(device, count, fences, all, timeout);
  return is_on("lost") ? VK_ERROR_DEVICE_LOST : result;
}

void vkCmdCopyBuffer(VkCommandBuffer commands, VkBuffer from, VkBuffer to, uint32_t count,
                     const VkBufferCopy* regions) {
  ++meddler_counts().copies;
  REAL(vkCmdCopyBuffer)(commands, from, to, count, regions);
}

VkResult vkCreatePipelineCache(VkDevice device, const VkPipelineCacheCreateInfo* info,
                               const VkAllocationCallbacks* host, VkPipelineCache* cache) {
  meddler_counts().builds_from_source += info->initialDataSize == 0 ? 1 : 0;
  return REAL(vkCreatePipelineCache)(device, info, host, cache);
}

void vkCmdPipelineBarrier(VkCommandBuffer commands, VkPipelineStageFlags before, VkPipelineStageFlags after,
                          VkDependencyFlags flags, uint32_t count, const VkMemoryBarrier* barriers, uint32_t,
                          const VkBufferMemoryBarrier*, uint32_t, const VkImageMemoryBarrier*) {
  if (is_on("no_barriers") && before == after) return;
  REAL(vkCmdPipelineBarrier)(commands, before, after, flags, count, barriers, 0, nullptr, 0, nullptr);
}

void vkGetPhysicalDeviceProperties(VkPhysicalDevice device, VkPhysicalDeviceProperties* properties) {
  REAL(vkGetPhysicalDeviceProperties)(device, properties);
  lower(properties->limits);
}

void vkGetPhysicalDeviceProperties2(VkPhysicalDevice device, VkPhysicalDeviceProperties2* all) {
  REAL(vkGetPhysicalDeviceProperties2)(device, all);
  lower(all->properties.limits);
}

cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint room, cl_device_id* devices,
                      cl_uint* count) {
  return is_on("no_device") ? CL_DEVICE_NOT_FOUND : REAL(clGetDeviceIDs)(platform, type, room, devices, count);
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void* host, cl_int* error) {
  ++meddler_counts().allocations;
  if (!is_on("no_memory")) return REAL(clCreateBuffer)(context, flags, size, host, error);
  *error = CL_MEM_OBJECT_ALLOCATION_FAILURE;
  return nullptr;
}

cl_int clFinish(cl_command_queue queue) {
  ++meddler_counts().submissions;
  const cl_int result = REAL(clFinish)(queue);
  return is_on("lost") ? CL_OUT_OF_RESOURCES : result;
}

cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset, size_t size,
                            const void* from, cl_uint count, const cl_event* earlier, cl_event* event) {
  ++meddler_counts().copies;
  return REAL(clEnqueueWriteBuffer)(queue, buffer, blocks, offset, size, from, count, earlier, event);
}

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset, size_t size, void* to,
                           cl_uint count, const cl_event* earlier, cl_event* event) {
  ++meddler_counts().copies;
  return REAL(clEnqueueReadBuffer)(queue, buffer, blocks, offset, size, to, count, earlier, event);
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char** texts, const size_t* sizes,
                                     cl_int* error) {
  ++meddler_counts().builds_from_source;
  if (!is_on("races")) return REAL(clCreateProgramWithSource)(context, count, texts, sizes, error);
  const std::string racy = "#define barrier(flags)\n" + std::string(texts[0], sizes[0]);
  const char* text = racy.c_str();
  return REAL(clCreateProgramWithSource)(context, 1, &text, nullptr, error);
}

cl_kernel clCreateKernel(cl_program program, const char* name, cl_int* error) {
  if (const char* path = std::getenv("MEDDLER_KERNELS")) std::ofstream(path, std::ios::app) << name << '\n';
  return REAL(clCreateKernel)(program, name, error);
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info name, size_t size, void* value, size_t* needed) {
  const cl_int result = REAL(clGetDeviceInfo)(device, name, size, value, needed);
  if (is_on("least") && name == CL_DEVICE_MAX_WORK_GROUP_SIZE) *static_cast<size_t*>(value) = 16;
  return result;
}
