#include "recording.h"

namespace deputy::opencl {
namespace {

class Device final : public gpu::Device {
 public:
  Device(std::shared_ptr<Context> context, Owned<cl_command_queue> queue, const std::string& cache)
      : context_(std::move(context)), queue_(std::move(queue)), cache_(cache, compiler_of(context_->device())) {}

  gpu::Limits limits() const override { return context_->limits(); }
  bool has_clock() const override { return true; }

  // Most drivers find the memory only when it is first used, and so fail in a run.
  Result<std::unique_ptr<gpu::Buffer>> allocate(size_t size) override {
    return std::make_unique<Buffer>(
        DEPUTY_CL_CREATE(clCreateBuffer, context_->handle(), CL_MEM_READ_WRITE, size, nullptr));
  }

  Result<std::unique_ptr<gpu::Buffer>> borrow(void* handle, size_t size) override {
    auto* memory = static_cast<cl_mem>(handle);
    DEPUTY_REQUIRE(info<cl_context>(clGetMemObjectInfo, memory, CL_MEM_CONTEXT) == context_->handle(),
                   "an application's cl_mem must be of the context of the option cl_queue");
    const auto has = info<size_t>(clGetMemObjectInfo, memory, CL_MEM_SIZE);
    DEPUTY_REQUIRE(has >= size, "an application's cl_mem has {} bytes, and needs {}", has, size);
    DEPUTY_CL(clRetainMemObject, memory);
    return std::make_unique<Buffer>(Owned<cl_mem>(memory));
  }

  Result<std::unique_ptr<gpu::Recording>> record(const gpu::Schedule& schedule, gpu::Timing timing) override {
    return opencl::record(*context_, queue_.get(), cache_, schedule, timing);
  }

 private:
  std::shared_ptr<Context> context_;
  Owned<cl_command_queue> queue_;
  gpu::KernelCache cache_;
};

std::vector<gpu::DeviceName> names_of(const std::vector<cl_device_id>& devices) {
  std::vector<gpu::DeviceName> names(devices.size());
  std::ranges::transform(devices, names.begin(), name_of);
  return names;
}

Result<std::unique_ptr<gpu::Device>> open_on(cl_command_queue queue, const std::string& cache) {
  const auto properties = info<cl_command_queue_properties>(clGetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES);
  DEPUTY_REQUIRE((properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) == 0, "cl_queue must run in order");
  auto* device = info<cl_device_id>(clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE);
  auto* context = info<cl_context>(clGetCommandQueueInfo, queue, CL_QUEUE_CONTEXT);
  DEPUTY_TRY(expect_usable(device));
  DEPUTY_CL(clRetainContext, context);
  auto shared = std::make_shared<Context>(Owned<cl_context>(context), device);
  DEPUTY_CL(clRetainCommandQueue, queue);
  return std::make_unique<Device>(std::move(shared), Owned<cl_command_queue>(queue), cache);
}

Result<std::unique_ptr<gpu::Device>> open(const sdk::Config& config) {
  if (void* queue = config.handle("cl_queue")) {
    DEPUTY_REQUIRE(config.text("device") == "auto", "the options device and cl_queue exclude each other");
    return open_on(static_cast<cl_command_queue>(queue), config.text("cache"));
  }
  const std::vector<cl_device_id> devices = DEPUTY_TRY(usable_devices());
  cl_device_id device = devices[DEPUTY_TRY(gpu::choose_device(names_of(devices), config.text("device")))];
  std::shared_ptr<Context> context = DEPUTY_TRY(Context::shared(device));
  Owned<cl_command_queue> queue = DEPUTY_CL_CREATE(clCreateCommandQueue, context->handle(), device, 0);
  return std::make_unique<Device>(std::move(context), std::move(queue), config.text("cache"));
}

gpu::Driver driver() {
  return {"opencl",
          "Kernels on any device of OpenCL 1.2",
          DEPUTY_MEMORY_OPENCL_BUFFER,
          {{"cl_queue", DEPUTY_OPTION_HANDLE, "", "an application's in-order cl_command_queue, with its context"}},
          []() -> Result<std::vector<gpu::DeviceName>> { return names_of(DEPUTY_TRY(usable_devices())); },
          open};
}

}  // namespace
}  // namespace deputy::opencl

DEPUTY_PLUGIN(deputy::gpu::describe(deputy::opencl::driver()))
