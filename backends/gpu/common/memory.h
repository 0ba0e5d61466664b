// Where a program's values are on the device.
#pragma once

#include <unordered_map>

#include "deputy/gpu/device.h"
#include "deputy/gpu/step.h"
#include "deputy/sdk/program.h"

namespace deputy::gpu {

class Memory {
 public:
  explicit Memory(Device& device) : device_(device), limits_(device.limits()) {}

  // Uploads the steps' constants, and lets the host drop its own. With `halve`, floats that fit become 16 bits.
  Status upload_constants(const Steps& steps, const sdk::Partition& partition, bool halve);

  // Gives every other value a place. Those that are never alive together may share one.
  Status plan(const Steps& steps, bool reuse);

  const Slice& slice_of(const Value* value) const { return slices_.at(value); }
  bool has(const Value* value) const { return slices_.contains(value); }

 private:
  Result<const Buffer*> allocate(size_t size);

  Device& device_;
  Limits limits_;
  std::vector<std::unique_ptr<Buffer>> buffers_;
  std::unordered_map<const Value*, Slice> slices_;
};

}  // namespace deputy::gpu
