// A GPU backend, given its driver.
#pragma once

#include "deputy/gpu/device.h"
#include "deputy/sdk/backend.h"

namespace deputy::gpu {

// In order of preference.
enum class DeviceKind { discrete, integrated, other, software };

struct DeviceName {
  std::string name;
  DeviceKind kind = DeviceKind::other;
  std::string driver;  // its version
};

// The index of the device that the option `device` asks for.
Result<size_t> choose_device(const std::vector<DeviceName>& devices, const std::string& wanted);

struct Driver {
  std::string name;
  std::string description;
  int32_t memory = DEPUTY_MEMORY_HOST;  // the kind of its buffers
  std::vector<sdk::Option> options;     // beside those that all have
  std::function<Result<std::vector<DeviceName>>()> devices;
  std::function<Result<std::unique_ptr<Device>>(const sdk::Config&)> open;
};

sdk::BackendDescription describe(const Driver& driver);

}  // namespace deputy::gpu
