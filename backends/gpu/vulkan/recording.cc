#include "recording.h"

#include <cstring>

#include "deputy/base/math.h"

namespace deputy::vulkan {
namespace {

VkBuffer handle_of(const gpu::Slice& slice) { return static_cast<const Buffer*>(slice.buffer)->handle(); }

// Where work happens, and what it does to memory there.
struct Access {
  VkPipelineStageFlags stages;
  VkAccessFlags writes;
  VkAccessFlags all;
};

constexpr Access kAnything{VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_ACCESS_MEMORY_WRITE_BIT,
                           VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
constexpr Access kCopies{VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_WRITE_BIT,
                         VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_TRANSFER_WRITE_BIT};
constexpr Access kKernels{VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_ACCESS_SHADER_WRITE_BIT,
                          VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT};
constexpr Access kHost{VK_PIPELINE_STAGE_HOST_BIT, 0, VK_ACCESS_HOST_READ_BIT};

// Host memory that some slices pass through, side by side.
class Staging {
 public:
  Status allocate(const Context& context, const std::vector<gpu::Slice>& slices, Use use) {
    size_t size = 0;
    for (const gpu::Slice& slice : slices) {
      places_.push_back({slice, size});
      size += round_up(slice.size, AlignedBuffer::kAlignment);
    }
    DEPUTY_REQUIRE(size <= context.limits.buffer_bytes, "it moves {} bytes at once, and the device's limit is {}", size,
                   context.limits.buffer_bytes);
    if (size > 0) buffer_ = DEPUTY_TRY(Buffer::allocate(context, size, use));
    return {};
  }

  void record_upload(VkCommandBuffer commands) const {
    for (const auto& [slice, offset] : places_) {
      const VkBufferCopy region{offset, slice.offset, slice.size};
      vkCmdCopyBuffer(commands, buffer_->handle(), handle_of(slice), 1, &region);
    }
  }

  void record_download(VkCommandBuffer commands) const {
    for (const auto& [slice, offset] : places_) {
      const VkBufferCopy region{slice.offset, offset, slice.size};
      vkCmdCopyBuffer(commands, handle_of(slice), buffer_->handle(), 1, &region);
    }
  }

  std::span<std::byte> memory(size_t index) const {
    return {buffer_->mapped() + places_[index].second, places_[index].first.size};
  }

 private:
  std::vector<std::pair<gpu::Slice, size_t>> places_;
  std::unique_ptr<Buffer> buffer_;
};

class Recording final : public gpu::Recording {
 public:
  explicit Recording(Context& context) : context_(context), device_(context.device) {}

  Status prepare(const gpu::KernelCache& cache, const gpu::Schedule& schedule, gpu::Timing timing) {
    for (const gpu::Launch& launch : schedule.launches)
      pipelines_.push_back(DEPUTY_TRY(context_.pipelines.find(launch.variant, cache)));
    DEPUTY_TRY(uploads_.allocate(context_, schedule.uploads, Use::upload));
    DEPUTY_TRY(downloads_.allocate(context_, schedule.downloads, Use::download));
    if (!schedule.launches.empty()) DEPUTY_TRY(describe_launches(cache, schedule.launches));
    if (timing == gpu::Timing::on) {
      ticks_.resize(schedule.launches.size() + 2);
      DEPUTY_VK_CREATE(timestamps_, device_, vkCreateQueryPool,
                       VkQueryPoolCreateInfo{.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                             .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                             .queryCount = static_cast<uint32_t>(ticks_.size())});
    }
    DEPUTY_VK_CREATE(fence_, device_, vkCreateFence, VkFenceCreateInfo{VK_STRUCTURE_TYPE_FENCE_CREATE_INFO});
    return record_commands(schedule.launches);
  }

  Status run(std::span<const void* const> sources, std::span<void* const> destinations,
             std::span<gpu::Interval> intervals) override {
    for (size_t i = 0; i < sources.size(); ++i)
      std::memcpy(uploads_.memory(i).data(), sources[i], uploads_.memory(i).size());
    DEPUTY_TRY(context_.submit(commands_, fence_.get()));
    for (size_t i = 0; i < destinations.size(); ++i)
      std::memcpy(destinations[i], downloads_.memory(i).data(), downloads_.memory(i).size());
    return ticks_.empty() ? Status() : read_times(intervals);
  }

 private:
  // Each launch gets a descriptor set, and a place for its arguments in one buffer.
  Status describe_launches(const gpu::KernelCache& cache, const std::vector<gpu::Launch>& launches) {
    const size_t alignment = std::max<size_t>(context_.properties.limits.minUniformBufferOffsetAlignment, 4);
    std::vector<std::byte> arguments;
    std::vector<VkDescriptorBufferInfo> places;
    for (const gpu::Launch& launch : launches) {
      const size_t offset = round_up(arguments.size(), alignment);
      arguments.resize(offset);
      for (const Bytes part : {Bytes(std::as_bytes(std::span(&launch.common, 1))), Bytes(launch.parameters)})
        arguments.insert(arguments.end(), part.begin(), part.end());
      places.push_back({{}, offset, arguments.size() - offset});
    }
    arguments_ = DEPUTY_TRY(Buffer::allocate(context_, arguments.size(), Use::arguments));
    Recording upload(context_);
    DEPUTY_TRY(upload.prepare(cache, {.uploads = {{arguments_.get(), 0, arguments.size()}}}, gpu::Timing::off));
    DEPUTY_TRY(upload.run(std::array<const void*, 1>{arguments.data()}, {}, {}));

    DEPUTY_TRY(allocate_sets(static_cast<uint32_t>(launches.size())));
    for (size_t i = 0; i < launches.size(); ++i) {
      places[i].buffer = arguments_->handle();
      write_set(sets_[i], launches[i], places[i]);
    }
    return {};
  }

  Status allocate_sets(uint32_t count) {
    const std::array sizes{VkDescriptorPoolSize{VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, count * gpu::kSlots},
                           VkDescriptorPoolSize{VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, count}};
    DEPUTY_VK_CREATE(descriptors_, device_, vkCreateDescriptorPool,
                     VkDescriptorPoolCreateInfo{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                                .maxSets = count,
                                                .poolSizeCount = sizes.size(),
                                                .pPoolSizes = sizes.data()});
    const std::vector layouts(count, context_.pipelines.set_layout());
    const VkDescriptorSetAllocateInfo info{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, nullptr, descriptors_.get(),
                                           count, layouts.data()};
    sets_.resize(count);
    DEPUTY_VK(vkAllocateDescriptorSets, device_, &info, sets_.data());
    return {};
  }

  // A binding must be valid even if the variant leaves it unread, so those show the arguments' first quad.
  void write_set(VkDescriptorSet set, const gpu::Launch& launch, const VkDescriptorBufferInfo& arguments) const {
    std::array<VkDescriptorBufferInfo, gpu::kSlots> buffers{};
    std::ranges::transform(launch.slices, buffers.begin(), [&](const gpu::Slice& slice) {
      return slice.buffer != nullptr ? VkDescriptorBufferInfo{handle_of(slice), slice.offset, slice.size_in_words()}
                                     : VkDescriptorBufferInfo{arguments.buffer, 0, gpu::kQuadBytes};
    });
    std::array<VkWriteDescriptorSet, gpu::kSlots + 1> writes{};
    for (uint32_t i = 0; i < writes.size(); ++i) {
      const bool is_slot = i < kArgumentsBinding;
      writes[i] = {.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                   .dstSet = set,
                   .dstBinding = i,
                   .descriptorCount = 1,
                   .descriptorType = is_slot ? VK_DESCRIPTOR_TYPE_STORAGE_BUFFER : VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER,
                   .pBufferInfo = is_slot ? &buffers[i] : &arguments};
    }
    vkUpdateDescriptorSets(device_, writes.size(), writes.data(), 0, nullptr);
  }

  Status record_commands(const std::vector<gpu::Launch>& launches) {
    DEPUTY_VK_CREATE(pool_, device_, vkCreateCommandPool,
                     VkCommandPoolCreateInfo{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                             .queueFamilyIndex = context_.queue_family});
    const VkCommandBufferAllocateInfo one{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, nullptr, pool_.get(),
                                          VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
    DEPUTY_VK(vkAllocateCommandBuffers, device_, &one, &commands_);
    const VkCommandBufferBeginInfo begin{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    DEPUTY_VK(vkBeginCommandBuffer, commands_, &begin);

    // Earlier submissions, ours or the application's, have written weights, arguments and inputs.
    barrier(kAnything, kAnything);
    if (!ticks_.empty()) vkCmdResetQueryPool(commands_, timestamps_.get(), 0, static_cast<uint32_t>(ticks_.size()));
    write_timestamp(0);
    uploads_.record_upload(commands_);
    barrier(kCopies, kKernels);
    write_timestamp(1);
    for (size_t i = 0; i < launches.size(); ++i) {
      if (launches[i].waits || !ticks_.empty()) barrier(kKernels, kKernels);
      dispatch(pipelines_[i], sets_[i], launches[i].common.groups);
      write_timestamp(i + 2);
    }
    barrier(kKernels, kCopies);
    downloads_.record_download(commands_);
    barrier(kAnything, kHost);  // also for an application that maps a buffer of its own
    DEPUTY_VK(vkEndCommandBuffer, commands_);
    return {};
  }

  void barrier(const Access& before, const Access& after) const {
    const VkMemoryBarrier memory{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, before.writes, after.all};
    vkCmdPipelineBarrier(commands_, before.stages, after.stages, 0, 1, &memory, 0, nullptr, 0, nullptr);
  }

  void dispatch(VkPipeline pipeline, VkDescriptorSet set, uint32_t groups) const {
    vkCmdBindPipeline(commands_, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
    vkCmdBindDescriptorSets(commands_, VK_PIPELINE_BIND_POINT_COMPUTE, context_.pipelines.layout(), 0, 1, &set, 0,
                            nullptr);
    const uint32_t most = std::min(context_.properties.limits.maxComputeWorkGroupCount[0], groups);
    const uint32_t rows = ceil_div(groups, most);
    vkCmdDispatch(commands_, ceil_div(groups, rows), rows, 1);
  }

  void write_timestamp(size_t index) const {
    if (!ticks_.empty())
      vkCmdWriteTimestamp(commands_, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, timestamps_.get(),
                          static_cast<uint32_t>(index));
  }

  Status read_times(std::span<gpu::Interval> intervals) {
    DEPUTY_VK(vkGetQueryPoolResults, device_, timestamps_.get(), 0, static_cast<uint32_t>(ticks_.size()),
              std::span(ticks_).size_bytes(), ticks_.data(), sizeof ticks_[0],
              VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT);
    const auto time_of = [&](size_t index) {  // the counter may have wrapped
      const uint64_t ticks = (ticks_[index] - ticks_[0]) & UINT64_MAX >> (64 - context_.timestamp_bits);
      return static_cast<int64_t>(static_cast<double>(ticks) * context_.properties.limits.timestampPeriod);
    };
    for (size_t i = 0; i < intervals.size(); ++i) intervals[i] = {time_of(i + 1), time_of(i + 2)};
    return {};
  }

  Context& context_;
  VkDevice device_;
  std::vector<VkPipeline> pipelines_;
  Staging uploads_;
  Staging downloads_;
  std::unique_ptr<Buffer> arguments_;
  Owned<VkDescriptorPool, vkDestroyDescriptorPool> descriptors_;
  std::vector<VkDescriptorSet> sets_;
  Owned<VkQueryPool, vkDestroyQueryPool> timestamps_;
  std::vector<uint64_t> ticks_;  // at the start, after the uploads, and after each launch; none unless it is timed
  Owned<VkFence, vkDestroyFence> fence_;
  Owned<VkCommandPool, vkDestroyCommandPool> pool_;
  VkCommandBuffer commands_{};
};

}  // namespace

Result<std::unique_ptr<gpu::Recording>> record(Context& context, const gpu::KernelCache& cache,
                                               const gpu::Schedule& schedule, gpu::Timing timing) {
  auto recording = std::make_unique<Recording>(context);
  DEPUTY_TRY(recording->prepare(cache, schedule, timing));
  return recording;
}

}  // namespace deputy::vulkan
