// TFLite delegates as backends: one that an application has made, or those that a library makes.
#pragma once

#include "deputy/abi/plugin.h"
#include "deputy/tflite/host.h"

namespace deputy::tflite {

using MadeDelegate = Result<std::shared_ptr<TfLiteDelegate>>;

struct DelegateSource {
  std::string name;
  std::string version;
  std::string description;
  std::function<MadeDelegate(std::span<const DeputyOptionValue* const> options)> make;  // called for each instance
};

// The table for one interpreter: its delegate shares `host` with that interpreter's other delegates and kernels.
// Without a host, the table serves any interpreter, and each instance makes a host of its own from
// DEPUTY_EXTENSION_MODEL.
std::shared_ptr<const DeputyBackend> backend_for(DelegateSource source, std::shared_ptr<Host> host = nullptr);

}  // namespace deputy::tflite
