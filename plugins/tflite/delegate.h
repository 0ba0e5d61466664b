// TFLite delegates as backends: one that an application has made, or those that a library makes.
#pragma once

#include "deputy/abi/plugin.h"
#include "deputy/tflite/host.h"

namespace deputy::tflite {

// The option through which such a backend is given its host: a handle to a std::shared_ptr<Host>.
inline constexpr std::string_view kHostOption = "deputy.host";

bool needs_host(const DeputyBackend& backend);

using MadeDelegate = Result<std::shared_ptr<TfLiteDelegate>>;

struct DelegateSource {
  std::string name;
  std::string version;
  std::string description;
  std::function<MadeDelegate(std::span<const DeputyOptionValue* const> options)> make;  // for each interpreter
};

std::shared_ptr<const DeputyBackend> backend_for(DelegateSource source);

}  // namespace deputy::tflite
