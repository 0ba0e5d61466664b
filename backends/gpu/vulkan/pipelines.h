// A pipeline for each variant of a kernel, made on first use. All have one layout.
#pragma once

#include <map>
#include <mutex>

#include "calls.h"
#include "deputy/gpu/cache.h"

namespace deputy::vulkan {

// The SPIR-V, which the build makes.
Bytes code_of(gpu::Kernel kernel);

// A kernel's buffers have the bindings before it.
inline constexpr uint32_t kArgumentsBinding = gpu::kSlots;

class Pipelines {
 public:
  explicit Pipelines(VkDevice device) : device_(device) {}

  Result<VkPipeline> find(const gpu::Variant& variant, const gpu::KernelCache& cache);

  // Null until find() has succeeded.
  VkDescriptorSetLayout set_layout() const { return set_layout_.get(); }
  VkPipelineLayout layout() const { return layout_.get(); }

 private:
  using Pipeline = Owned<VkPipeline, vkDestroyPipeline>;

  Status create_layouts();
  Result<Pipeline> compile(const gpu::Variant& variant, const gpu::KernelCache& cache);

  VkDevice device_;
  std::mutex mutex_;
  Owned<VkDescriptorSetLayout, vkDestroyDescriptorSetLayout> set_layout_;
  Owned<VkPipelineLayout, vkDestroyPipelineLayout> layout_;
  std::map<gpu::Kernel, Owned<VkShaderModule, vkDestroyShaderModule>> modules_;
  std::map<gpu::Variant, Pipeline> pipelines_;
};

}  // namespace deputy::vulkan
