// Checks a user's options against those that the runtime and a backend declare, and gives them their types.
#pragma once

#include <algorithm>

#include "deputy/registry/backend_list.h"
#include "deputy/registry/registry.h"
#include "deputy/runtime/host/backend.h"

namespace deputy {

// The backend is to run in another process.
struct Isolation {
  std::string via;  // the command that starts it; empty for a worker on this machine
  int timeout_ms = 60000;
};

struct SplitOptions {
  BackendPolicy policy;
  std::optional<Isolation> isolation;
  std::vector<BackendOption> for_backend;  // without any "plugin." in front
  bool is_fp16 = false;                    // its floats may have the errors of 16 bits
};

// Whether the backend is given pointers of the application's, which mean nothing in another process.
inline bool has_handles(const SplitOptions& options) {
  return std::ranges::any_of(options.for_backend, [](const BackendOption& option) { return option.handle != nullptr; });
}

Result<bool> parse_flag(const BackendOption& option);

// Needs no backend, so that `required` holds for one that does not load.
Result<SplitOptions> split_options(const std::vector<BackendOption>& options);

// Every option that `backend` declares, as given or by default. They point into `backend` and `given`.
Result<std::vector<DeputyOptionValue>> option_values(const DeputyBackend& backend,
                                                     const std::vector<BackendOption>& given);

// An instance in this process, with these options. `threads` is at most how many it may use.
Result<std::shared_ptr<Backend>> instantiate(const DeputyBackend& backend, const SplitOptions& options, int threads,
                                             bool reuse_memory = true);

// With the changes that $DEPUTY_LIMITS asks for, as in "nodes=5000:memory_bytes=512M".
Result<Limits> default_limits();

std::vector<OptionInfo> describe_options(const DeputyBackend& backend);

}  // namespace deputy
