// A device in a context, with a program for each variant of a kernel. Interpreters share it, from any threads.
#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "deputy/gpu/cache.h"
#include "platform.h"

namespace deputy::opencl {

// The source, which the build makes.
Bytes code_of(gpu::Kernel kernel);

class Context {
 public:
  // Returns the process's context for that device. It stays until the process ends or a run fails, since compiling is
  // slow.
  static Result<std::shared_ptr<Context>> shared(cl_device_id device);

  Context(Owned<cl_context> context, cl_device_id device)
      : context_(std::move(context)), device_(device), limits_(limits_of(device)) {}

  cl_context handle() const { return context_.get(); }
  cl_device_id device() const { return device_; }
  gpu::Limits limits() const;

  // A new one each time, since a kernel holds its arguments.
  Result<Owned<cl_kernel>> kernel_for(const gpu::Variant& variant, const gpu::KernelCache& cache);

  // OpenCL has no error code for a lost device, so after any failed run new interpreters get a new context.
  void mark_failed() { has_failed_ = true; }

 private:
  Result<Owned<cl_program>> build(const gpu::Variant& variant, const gpu::KernelCache& cache) const;
  Result<Owned<cl_program>> from_binary(Bytes binary) const;

  Owned<cl_context> context_;
  cl_device_id device_;
  std::atomic<bool> has_failed_ = false;
  mutable std::mutex mutex_;  // for the next two
  gpu::Limits limits_;
  std::map<gpu::Variant, Owned<cl_program>> programs_;
};

}  // namespace deputy::opencl
