// Vulkan's results as errors, and its handles with owners.
#pragma once

#include <vulkan/vulkan.h>

#include <utility>

#include "deputy/base/result.h"

namespace deputy::vulkan {

inline Status check(VkResult result, const char* call) {
  switch (result) {
    case VK_SUCCESS:
    case VK_INCOMPLETE: return {};
    case VK_ERROR_OUT_OF_HOST_MEMORY: return Error("out of host memory in {}", call);
    case VK_ERROR_OUT_OF_DEVICE_MEMORY: return Error("out of device memory in {}", call);
    case VK_ERROR_DEVICE_LOST: return Error("the device was lost in {}", call);
    case VK_ERROR_TOO_MANY_OBJECTS: return Error("the device has too many objects for {}", call);
    case VK_ERROR_INITIALIZATION_FAILED: return Error("the driver failed to initialize in {}", call);
    default: return Error("{} failed with VkResult {}", call, static_cast<int>(result));
  }
}

// Calls a function that gives a VkResult, and returns its error.
#define DEPUTY_VK(function, ...) DEPUTY_TRY(::deputy::vulkan::check(function(__VA_ARGS__), #function))

template <class Handle, void (*destroy)(VkDevice, Handle, const VkAllocationCallbacks*)>
class Owned {
 public:
  Owned() = default;
  Owned(Owned&& other) noexcept : device_(other.device_), handle_(std::exchange(other.handle_, {})) {}
  Owned& operator=(Owned other) noexcept {
    std::swap(device_, other.device_);
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~Owned() {
    if (handle_ != VK_NULL_HANDLE) destroy(device_, handle_, nullptr);
  }

  // A function that fails leaves its output undefined, so only a success is adopted.
  template <class Create, class Info>
  Status create(VkDevice device, Create function, const char* name, const Info& info) {
    Handle made{};
    DEPUTY_TRY(check(function(device, &info, nullptr, &made), name));
    *this = Owned(device, made);
    return {};
  }

  Owned(VkDevice device, Handle handle) : device_(device), handle_(handle) {}

  Handle get() const { return handle_; }
  const Handle* address() const { return &handle_; }

 private:
  VkDevice device_{};
  Handle handle_{};
};

#define DEPUTY_VK_CREATE(owned, device, function, ...) \
  DEPUTY_TRY((owned).create(device, function, #function, __VA_ARGS__))

}  // namespace deputy::vulkan
