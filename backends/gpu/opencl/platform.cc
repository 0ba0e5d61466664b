#include "platform.h"

#include <CL/cl_ext.h>

#include <mutex>

namespace deputy::opencl {
namespace {

std::vector<cl_device_id> devices_of(cl_platform_id platform) {
  cl_uint count = 0;
  if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count) != CL_SUCCESS || count == 0) return {};
  std::vector<cl_device_id> devices(count);
  if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count, devices.data(), nullptr) != CL_SUCCESS) return {};
  return devices;
}

}  // namespace

Status expect_usable(cl_device_id device) {
  const auto has = [&](cl_device_info name) { return info<cl_bool>(clGetDeviceInfo, device, name) == CL_TRUE; };
  const std::string name = name_of(device).name;
  const std::string language = text_info(clGetDeviceInfo, device, CL_DEVICE_OPENCL_C_VERSION);
  DEPUTY_REQUIRE(language >= "OpenCL C 1.2", "{} has '{}', not OpenCL C 1.2", name, language);
  DEPUTY_REQUIRE(has(CL_DEVICE_AVAILABLE), "{} is not available", name);
  DEPUTY_REQUIRE(has(CL_DEVICE_COMPILER_AVAILABLE), "{} has no compiler", name);
  DEPUTY_REQUIRE(has(CL_DEVICE_ENDIAN_LITTLE), "{} is big-endian", name);
  constexpr size_t kArgumentBytes = sizeof(gpu::Common) + sizeof(gpu::CopyParameters) + gpu::kSlots * sizeof(void*);
  static_assert(kArgumentBytes <= 1024, "the least that a device of the full profile has");
  DEPUTY_REQUIRE(info<size_t>(clGetDeviceInfo, device, CL_DEVICE_MAX_PARAMETER_SIZE) >= kArgumentBytes,
                 "{} takes less than {} bytes of arguments", name, kArgumentBytes);
  return {};
}

Result<std::vector<cl_device_id>> usable_devices() {
  static std::mutex mutex;  // some drivers set themselves up in the first of these calls, without a lock
  const std::lock_guard lock(mutex);
  cl_uint count = 0;
  const cl_int found = clGetPlatformIDs(0, nullptr, &count);
  if (found == CL_PLATFORM_NOT_FOUND_KHR || (found == CL_SUCCESS && count == 0)) {
    return Error("the OpenCL loader finds no driver: install the GPU's, or PoCL for software")
        .with_code(ErrorCode::unavailable);
  }
  DEPUTY_TRY(check(found, "clGetPlatformIDs"));
  std::vector<cl_platform_id> platforms(count);
  DEPUTY_CL(clGetPlatformIDs, count, platforms.data(), nullptr);

  std::vector<cl_device_id> devices;
  Error why_none("the OpenCL drivers find no device");
  for (cl_platform_id platform : platforms) {
    for (cl_device_id device : devices_of(platform)) {
      const Status usable = expect_usable(device);
      usable.ok() ? devices.push_back(device) : static_cast<void>(why_none = usable.error());
    }
  }
  if (devices.empty()) return why_none.with_code(ErrorCode::unavailable);
  return devices;
}

gpu::DeviceName name_of(cl_device_id device) {
  const auto type = info<cl_device_type>(clGetDeviceInfo, device, CL_DEVICE_TYPE);
  const bool shares_memory = info<cl_bool>(clGetDeviceInfo, device, CL_DEVICE_HOST_UNIFIED_MEMORY) == CL_TRUE;
  using enum gpu::DeviceKind;
  const gpu::DeviceKind of_gpu = shares_memory ? integrated : discrete;
  const gpu::DeviceKind kind = (type & CL_DEVICE_TYPE_CPU) != 0   ? software
                               : (type & CL_DEVICE_TYPE_GPU) == 0 ? other
                                                                  : of_gpu;
  return {text_info(clGetDeviceInfo, device, CL_DEVICE_NAME), kind,
          text_info(clGetDeviceInfo, device, CL_DRIVER_VERSION)};
}

gpu::Limits limits_of(cl_device_id device) {
  const auto number = [&](cl_device_info name) { return info<cl_uint>(clGetDeviceInfo, device, name); };
  std::vector<size_t> sides(std::max<cl_uint>(number(CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS), 1));
  clGetDeviceInfo(device, CL_DEVICE_MAX_WORK_ITEM_SIZES, std::span(sides).size_bytes(), sides.data(), nullptr);
  const auto threads = info<size_t>(clGetDeviceInfo, device, CL_DEVICE_MAX_WORK_GROUP_SIZE);
  const auto largest = info<cl_ulong>(clGetDeviceInfo, device, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  return {.group_size = static_cast<int>(std::min({threads, sides[0], size_t{INT32_MAX}})),
          .shared_bytes = info<cl_ulong>(clGetDeviceInfo, device, CL_DEVICE_LOCAL_MEM_SIZE),
          .buffers = gpu::kSlots,
          .slice_bytes = largest,
          .buffer_bytes = largest,
          .alignment = std::max<size_t>(number(CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8, gpu::kQuadBytes),
          .compute_units = std::max(static_cast<int>(number(CL_DEVICE_MAX_COMPUTE_UNITS)), 1)};
}

std::string compiler_of(cl_device_id device) {
  auto* platform = info<cl_platform_id>(clGetDeviceInfo, device, CL_DEVICE_PLATFORM);
  std::string facts = "opencl " + text_info(clGetPlatformInfo, platform, CL_PLATFORM_VERSION);
  for (const cl_device_info name : {CL_DEVICE_VENDOR, CL_DEVICE_NAME, CL_DEVICE_VERSION, CL_DRIVER_VERSION})
    facts += "\n" + text_info(clGetDeviceInfo, device, name);
  return facts;
}

}  // namespace deputy::opencl
