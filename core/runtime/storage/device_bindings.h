// The inputs and outputs of one subgraph that live in an application's device buffers.
//
// Each still has its host memory. The backend that knows the buffer's kind gets the buffer itself, and any other, as
// after a fallback, a copy there.
#pragma once

#include <map>

#include "deputy/runtime/device_buffer.h"
#include "deputy/runtime/plan/planner.h"
#include "deputy/runtime/storage/ports.h"

namespace deputy {

class DeviceBindings {
 public:
  explicit DeviceBindings(const Session& session) : session_(session) {}

  Status bind(int tensor, bool is_input, const std::optional<DeviceBuffer>& buffer);

  bool empty() const { return bindings_.empty(); }

  void append_to(std::vector<Binding>& list) const;

  Status begin_invoke(const Planner& planner);
  Status end_invoke(const Overlay& overlay);

  // Around one stage. `backend` is null for the runtime's own and for a user's kernel.
  Status enter(Overlay& overlay, const Partition& partition, const Backend* backend);
  void leave(Overlay& overlay, const Partition& partition, bool succeeded);

  // Between stages: copies those of the sorted tensors to the host that only a device has.
  Status fetch(const Overlay& overlay, std::span<const int32_t> tensors);

 private:
  struct Entry {
    DeviceBuffer buffer;
    bool is_input = false;

    // During an invoke.
    Backend* owner = nullptr;
    DeputyBuffer on_device{};
    bool host_has_value = false;
    bool device_has_value = false;
    std::optional<DeputyBuffer> set_aside;  // the host's, while the owner runs
  };

  Result<Backend*> owner_of(const DeviceBuffer& buffer) const;
  Status begin(const Planner& planner, int tensor, Entry& binding) const;

  const Session& session_;
  std::map<int, Entry> bindings_;
};

}  // namespace deputy
