// OpenCL's results as errors, and its objects with owners.
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <memory>

#include "deputy/base/result.h"

namespace deputy::opencl {

inline Status check(cl_int result, const char* call) {
  switch (result) {
    case CL_SUCCESS: return {};
    case CL_OUT_OF_HOST_MEMORY: return Error("out of host memory in {}", call);
    case CL_MEM_OBJECT_ALLOCATION_FAILURE: return Error("out of device memory in {}", call);
    case CL_OUT_OF_RESOURCES: return Error("the device ran out of resources, or was lost, in {}", call);
    case CL_DEVICE_NOT_AVAILABLE: return Error("the device is not available in {}", call);
    default: return Error("{} failed with OpenCL error {}", call, result);
  }
}

// Calls a function that gives an error code, and returns its error.
#define DEPUTY_CL(function, ...) DEPUTY_TRY(::deputy::opencl::check(function(__VA_ARGS__), #function))

struct Release {
  void operator()(cl_command_queue queue) const { clReleaseCommandQueue(queue); }
  void operator()(cl_context context) const { clReleaseContext(context); }
  void operator()(cl_event event) const { clReleaseEvent(event); }
  void operator()(cl_kernel kernel) const { clReleaseKernel(kernel); }
  void operator()(cl_mem memory) const { clReleaseMemObject(memory); }
  void operator()(cl_program program) const { clReleaseProgram(program); }
};

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release>;

// The object from a function whose last argument is for its error code; or returns that error.
#define DEPUTY_CL_CREATE(function, ...)                                           \
  ({                                                                              \
    cl_int deputy_code = CL_SUCCESS;                                              \
    auto* deputy_handle = function(__VA_ARGS__, &deputy_code);                    \
    ::deputy::opencl::Owned<decltype(deputy_handle)> deputy_owned(deputy_handle); \
    DEPUTY_TRY(::deputy::opencl::check(deputy_code, #function));                  \
    std::move(deputy_owned);                                                      \
  })

// One value from a clGet...Info function; zero if it has none.
template <class T, class Get, class... Args>
T info(Get get, Args... arguments) {
  T value{};
  // NOLINTNEXTLINE(bugprone-sizeof-expression): the value may be a handle, which is a pointer
  return get(arguments..., sizeof value, static_cast<void*>(&value), nullptr) == CL_SUCCESS ? value : T{};
}

template <class Get, class... Args>
std::string text_info(Get get, Args... arguments) {
  size_t size = 0;
  if (get(arguments..., 0, nullptr, &size) != CL_SUCCESS) return "";
  std::string text(size, '\0');
  if (get(arguments..., size, text.data(), nullptr) != CL_SUCCESS) return "";
  return text.substr(0, text.find('\0'));
}

}  // namespace deputy::opencl
