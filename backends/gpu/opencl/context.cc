#include "context.h"

#include <utility>

namespace deputy::opencl {
namespace {

std::vector<std::byte> binary_of(cl_program program) {
  // With several devices in its context, a program has a binary for each. Only ours has been built.
  std::vector<size_t> sizes(info<cl_uint>(clGetProgramInfo, program, CL_PROGRAM_NUM_DEVICES));
  if (clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, std::span(sizes).size_bytes(), sizes.data(), nullptr) !=
          CL_SUCCESS ||
      std::ranges::count_if(sizes, [](size_t size) { return size > 0; }) != 1) {
    return {};
  }
  std::vector<std::byte> binary(std::ranges::max(sizes));
  std::vector<std::byte*> places;
  for (const size_t size : sizes) places.push_back(size > 0 ? binary.data() : nullptr);
  const cl_int copied = clGetProgramInfo(program, CL_PROGRAM_BINARIES, std::span(places).size_bytes(),
                                         static_cast<void*>(places.data()), nullptr);
  return copied == CL_SUCCESS ? binary : std::vector<std::byte>();
}

}  // namespace

Result<std::shared_ptr<Context>> Context::shared(cl_device_id device) {
  static std::mutex mutex;
  // Never destroyed: by then a driver's own static objects may be gone.
  static auto& contexts = *new std::map<cl_device_id, std::shared_ptr<Context>>;
  const std::lock_guard lock(mutex);
  std::shared_ptr<Context>& context = contexts[device];
  if (context && !context->has_failed_) return context;
  auto* platform = info<cl_platform_id>(clGetDeviceInfo, device, CL_DEVICE_PLATFORM);
  const std::array<cl_context_properties, 3> properties{CL_CONTEXT_PLATFORM,
                                                        reinterpret_cast<cl_context_properties>(platform), 0};
  return context = std::make_shared<Context>(
             DEPUTY_CL_CREATE(clCreateContext, properties.data(), 1, &device, nullptr, nullptr), device);
}

gpu::Limits Context::limits() const {
  const std::lock_guard lock(mutex_);
  return limits_;
}

Result<Owned<cl_kernel>> Context::kernel_for(const gpu::Variant& variant, const gpu::KernelCache& cache) {
  const std::lock_guard lock(mutex_);
  Owned<cl_program>& program = programs_[variant];
  if (!program) program = DEPUTY_TRY(build(variant, cache).within("kernel {}", name_of(variant.kernel)));
  const std::string entry = format("deputy_{}", name_of(variant.kernel));
  Owned<cl_kernel> kernel = DEPUTY_CL_CREATE(clCreateKernel, program.get(), entry.c_str());

  // A kernel that needs many registers may have fewer threads than the device allows.
  const auto threads = info<size_t>(clGetKernelWorkGroupInfo, kernel.get(), device_, CL_KERNEL_WORK_GROUP_SIZE);
  if (threads > 0 && std::cmp_less(threads, variant.spec_constants[gpu::GROUP_SIZE])) {
    limits_.group_size = std::min(limits_.group_size, static_cast<int>(threads));
    return Error("kernel {} can have only {} threads in a group", name_of(variant.kernel), threads);
  }
  return kernel;
}

Result<Owned<cl_program>> Context::from_binary(Bytes binary) const {
  const size_t size = binary.size();
  const auto* data = reinterpret_cast<const unsigned char*>(binary.data());
  Owned<cl_program> program = DEPUTY_CL_CREATE(clCreateProgramWithBinary, handle(), 1, &device_, &size, &data, nullptr);
  DEPUTY_CL(clBuildProgram, program.get(), 1, &device_, "", nullptr, nullptr);
  return program;
}

Result<Owned<cl_program>> Context::build(const gpu::Variant& variant, const gpu::KernelCache& cache) const {
  const Bytes code = code_of(variant.kernel);
  if (const auto saved = cache.load(variant, code)) {
    if (Result<Owned<cl_program>> program = from_binary(*saved); program.ok()) return program;
  }

  std::string options = "-cl-std=CL1.2 -w";
  for (int id = 0; id < gpu::kSpecConstants; ++id) options += format(" -D SPEC_{}={}", id, variant.spec_constants[id]);
  const size_t size = code.size();
  const auto* text = reinterpret_cast<const char*>(code.data());
  Owned<cl_program> program = DEPUTY_CL_CREATE(clCreateProgramWithSource, handle(), 1, &text, &size);
  const cl_int built = clBuildProgram(program.get(), 1, &device_, options.c_str(), nullptr, nullptr);
  DEPUTY_REQUIRE(built != CL_BUILD_PROGRAM_FAILURE, "it does not compile: {:.1000}",
                 text_info(clGetProgramBuildInfo, program.get(), device_, CL_PROGRAM_BUILD_LOG));
  DEPUTY_TRY(check(built, "clBuildProgram"));
  if (cache.is_on()) cache.store(variant, code, binary_of(program.get()));
  return program;
}

}  // namespace deputy::opencl
