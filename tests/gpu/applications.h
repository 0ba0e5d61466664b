// An application that has a device and buffers of its own.
#pragma once

#include "deputy/testing/support.h"

namespace deputy::test {

class GpuApplication {
 public:
  static std::unique_ptr<GpuApplication> start(const std::string& backend);
  virtual ~GpuApplication() = default;

  virtual std::vector<BackendOption> options() const = 0;  // that put a backend on its device
  virtual DeviceBuffer create(const std::vector<float>& contents) = 0;
  virtual std::vector<float> read(const DeviceBuffer& buffer) = 0;
};

}  // namespace deputy::test
