// The host's side of DeputyConfig.
#pragma once

#include <span>
#include <string_view>

#include "deputy/abi/host_extensions.h"

namespace deputy {

class HostConfig : public DeputyConfig {
 public:
  // `model` may be null. Otherwise it must outlive the instance that is made with this config.
  HostConfig(int32_t thread_count, uint32_t config_flags, std::span<const DeputyOptionValue* const> values,
             const DeputyModelExtension* model)
      : DeputyConfig{sizeof(DeputyConfig), thread_count, config_flags, values.size(), values.data(), find_extension},
        model_(model) {}

 private:
  static const void* find_extension(const DeputyConfig* self, const char* name) {
    const bool wants_model = name != nullptr && std::string_view(name) == DEPUTY_EXTENSION_MODEL;
    return wants_model ? static_cast<const HostConfig*>(self)->model_ : nullptr;
  }

  const DeputyModelExtension* model_;
};

}  // namespace deputy
