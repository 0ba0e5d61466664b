#include "pipelines.h"

namespace deputy::vulkan {
namespace {

constexpr uint32_t kLocalSizeId = 100;  // as in the prelude

}  // namespace

Result<VkPipeline> Pipelines::find(const gpu::Variant& variant, const gpu::KernelCache& cache) {
  const std::lock_guard lock(mutex_);
  if (layout() == VK_NULL_HANDLE) DEPUTY_TRY(create_layouts());
  auto found = pipelines_.find(variant);
  if (found == pipelines_.end())
    found =
        pipelines_.emplace(variant, DEPUTY_TRY(compile(variant, cache).within("kernel {}", name_of(variant.kernel))))
            .first;
  return found->second.get();
}

Status Pipelines::create_layouts() {
  std::vector<VkDescriptorSetLayoutBinding> bindings;
  for (uint32_t i = 0; i <= kArgumentsBinding; ++i) {
    bindings.push_back({i,
                        i < kArgumentsBinding ? VK_DESCRIPTOR_TYPE_STORAGE_BUFFER : VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER,
                        1, VK_SHADER_STAGE_COMPUTE_BIT});
  }
  DEPUTY_VK_CREATE(set_layout_, device_, vkCreateDescriptorSetLayout,
                   VkDescriptorSetLayoutCreateInfo{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                                   .bindingCount = static_cast<uint32_t>(bindings.size()),
                                                   .pBindings = bindings.data()});
  DEPUTY_VK_CREATE(layout_, device_, vkCreatePipelineLayout,
                   VkPipelineLayoutCreateInfo{.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                              .setLayoutCount = 1,
                                              .pSetLayouts = set_layout_.address()});
  return {};
}

Result<Pipelines::Pipeline> Pipelines::compile(const gpu::Variant& variant, const gpu::KernelCache& cache) {
  const Bytes code = code_of(variant.kernel);
  auto& module = modules_[variant.kernel];
  if (module.get() == VK_NULL_HANDLE) {
    DEPUTY_VK_CREATE(module, device_, vkCreateShaderModule,
                     VkShaderModuleCreateInfo{.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                              .codeSize = code.size(),
                                              .pCode = reinterpret_cast<const uint32_t*>(code.data())});
  }

  // A driver ignores data that is not its own, and may add to what it is given.
  const std::vector<std::byte> saved = cache.load(variant, code).value_or(std::vector<std::byte>());
  Owned<VkPipelineCache, vkDestroyPipelineCache> driver_cache;
  DEPUTY_VK_CREATE(driver_cache, device_, vkCreatePipelineCache,
                   VkPipelineCacheCreateInfo{.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
                                             .initialDataSize = saved.size(),
                                             .pInitialData = saved.data()});

  std::vector<VkSpecializationMapEntry> entries{{kLocalSizeId, gpu::GROUP_SIZE * sizeof(int32_t), sizeof(int32_t)}};
  for (uint32_t id = 0; id < gpu::kSpecConstants; ++id)
    entries.push_back({id, static_cast<uint32_t>(id * sizeof(int32_t)), sizeof(int32_t)});
  const VkSpecializationInfo specialization{static_cast<uint32_t>(entries.size()), entries.data(),
                                            sizeof variant.spec_constants, variant.spec_constants.data()};
  const VkComputePipelineCreateInfo info{.sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                         .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                                   .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                                                   .module = module.get(),
                                                   .pName = "main",
                                                   .pSpecializationInfo = &specialization},
                                         .layout = layout()};
  VkPipeline made{};
  DEPUTY_VK(vkCreateComputePipelines, device_, driver_cache.get(), 1, &info, nullptr, &made);
  Pipeline pipeline(device_, made);

  size_t size = 0;
  if (cache.is_on() && vkGetPipelineCacheData(device_, driver_cache.get(), &size, nullptr) == VK_SUCCESS &&
      size > saved.size()) {
    std::vector<std::byte> data(size);
    if (vkGetPipelineCacheData(device_, driver_cache.get(), &size, data.data()) == VK_SUCCESS)
      cache.store(variant, code, {data.data(), size});
  }
  return pipeline;
}

}  // namespace deputy::vulkan
