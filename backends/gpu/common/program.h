#pragma once

#include "deputy/gpu/device.h"
#include "deputy/sdk/program.h"

namespace deputy::gpu {

struct Options {
  bool half = false;
  bool fuse = true;
  bool reuse_memory = true;
};

sdk::Compiled compile_program(const sdk::Partition& partition, const Options& options, Device& device);

}  // namespace deputy::gpu
