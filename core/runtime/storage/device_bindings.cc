#include "deputy/runtime/storage/device_bindings.h"

#include <algorithm>

#include "deputy/base/math.h"

namespace deputy {

Result<Backend*> DeviceBindings::owner_of(const DeviceBuffer& buffer) const {
  for (const auto* backends : {&session_.delegates, &session_.setup.backends}) {
    for (const std::shared_ptr<Backend>& backend : *backends) {
      if (backend->memory() == buffer.memory()) return backend.get();
    }
  }
  return Error("none of the interpreter's backends takes buffers of kind {}", buffer.memory());
}

Status DeviceBindings::bind(int tensor, bool is_input, const std::optional<DeviceBuffer>& buffer) {
  if (!buffer) {
    bindings_.erase(tensor);
    return {};
  }
  DEPUTY_REQUIRE(buffer->memory() != DEPUTY_MEMORY_HOST && buffer->handle() != nullptr,
                 "the buffer is null, or is not a device's");
  DEPUTY_TRY(owner_of(*buffer));
  bindings_.insert_or_assign(tensor, Entry{*buffer, is_input});
  return {};
}

void DeviceBindings::append_to(std::vector<Binding>& list) const {
  for (const auto& [tensor, binding] : bindings_) list.push_back({.tensor = tensor, .is_on_device = true});
}

Status DeviceBindings::begin(const Planner& planner, int tensor, Entry& binding) const {
  const DeputyBuffer& host = planner.overlay().buffer(tensor);
  DEPUTY_REQUIRE(!planner.is_dynamic()[tensor] && has_fixed_size(planner.overlay().tensor(tensor)),
                 "its size depends on the data, so it cannot be in a device's buffer");
  DEPUTY_REQUIRE(binding.buffer.size() >= round_up(host.size, 4), "its device buffer has {} bytes, and needs {}",
                 binding.buffer.size(), round_up(host.size, 4));
  for (const auto& [other, theirs] : bindings_) {
    DEPUTY_REQUIRE(binding.is_input || other == tensor || theirs.buffer.handle() != binding.buffer.handle(),
                   "it is written to the device buffer that tensor {} has too", other);
  }
  binding.owner = DEPUTY_TRY(owner_of(binding.buffer));
  binding.on_device = {sizeof(DeputyBuffer),    binding.buffer.memory(),  host.shape, host.size,
                       binding.buffer.handle(), binding.buffer.identity()};
  binding.host_has_value = !binding.is_input || host.size == 0;  // an output may be a constant
  binding.device_has_value = binding.is_input || host.size == 0;
  return {};
}

Status DeviceBindings::begin_invoke(const Planner& planner) {
  for (auto& [tensor, binding] : bindings_) {
    if (const Status status = begin(planner, tensor, binding); !status.ok())
      return status.error().within(planner.overlay().graph().tensor_label(tensor));
  }
  return {};
}

Status DeviceBindings::enter(Overlay& overlay, const Partition& partition, const Backend* backend) {
  for (auto& [tensor, binding] : bindings_) {
    const bool is_read = std::ranges::binary_search(partition.inputs, tensor);
    if (!is_read && !std::ranges::binary_search(partition.outputs, tensor)) continue;
    if (backend == binding.owner && (!is_read || binding.device_has_value)) {
      binding.set_aside = overlay.exchange(tensor, binding.on_device);
    } else if (is_read && !binding.host_has_value) {
      DEPUTY_TRY(binding.owner->read(binding.on_device, overlay.buffer(tensor).data));
      binding.host_has_value = true;
    }
  }
  return {};
}

void DeviceBindings::leave(Overlay& overlay, const Partition& partition, bool succeeded) {
  for (auto& [tensor, binding] : bindings_) {
    if (succeeded && std::ranges::binary_search(partition.outputs, tensor)) {
      binding.device_has_value = binding.set_aside || binding.on_device.size == 0;
      binding.host_has_value = !binding.set_aside;
    }
    if (binding.set_aside) overlay.exchange(tensor, *binding.set_aside);
    binding.set_aside.reset();
  }
}

Status DeviceBindings::fetch(const Overlay& overlay, std::span<const int32_t> tensors) {
  for (auto& [tensor, binding] : bindings_) {
    if (binding.host_has_value || !std::ranges::binary_search(tensors, tensor)) continue;
    DEPUTY_TRY(binding.owner->read(binding.on_device, overlay.buffer(tensor).data));
    binding.host_has_value = true;
  }
  return {};
}

Status DeviceBindings::end_invoke(const Overlay& overlay) {
  for (auto& [tensor, binding] : bindings_) {
    void* host = overlay.buffer(tensor).data;
    if (!binding.device_has_value) DEPUTY_TRY(binding.owner->write(binding.on_device, host));
    // An input that is an output too is read from the host's memory.
    if (binding.is_input && !binding.host_has_value && std::ranges::count(overlay.graph().outputs, tensor) > 0)
      DEPUTY_TRY(binding.owner->read(binding.on_device, host));
  }
  return {};
}

}  // namespace deputy
