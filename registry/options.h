// Checks a user's options against those that the runtime and a backend declare, and gives them their types.
#pragma once

#include <algorithm>

#include "deputy/abi/host_extensions.h"
#include "deputy/registry/backend_list.h"
#include "deputy/registry/registry.h"
#include "deputy/runtime/host/backend.h"

namespace deputy {

// The backend is to run in another process.
struct Isolation {
  std::string via;  // the command that starts it; empty for a worker on this machine
  int timeout_ms = 60000;
  bool is_after_fork = false;  // the user did not ask for it, but a fork has made it necessary
};

struct SplitOptions {
  BackendPolicy policy;
  std::optional<Isolation> isolation;
  std::vector<BackendOption> for_backend;  // without any "plugin." in front
  bool is_fp16 = false;                    // its floats may have the errors of 16 bits
  bool is_exact = false;                   // it promises the reference's integers
  std::optional<bool> verifies_once;       // none if there is no option `verify`
  std::string verify_cache = "auto";
  std::string verify_tolerances;  // a file's path
};

// Whether the backend is given pointers of the application's, which mean nothing in another process.
inline bool has_handles(const SplitOptions& options) {
  return std::ranges::any_of(options.for_backend, [](const BackendOption& option) { return option.handle != nullptr; });
}

Result<bool> parse_flag(const BackendOption& option);

// Separates the runtime's options from the backend's. It needs no table, so `required` also holds for a backend that
// does not load.
Result<SplitOptions> split_options(const std::vector<BackendOption>& options);

// Every option that `backend` declares, as given or by default. They point into `backend` and `given`.
Result<std::vector<DeputyOptionValue>> option_values(const DeputyBackend& backend,
                                                     const std::vector<BackendOption>& given);

// Makes an instance in this process. `threads` is at most how many it may use. The instance keeps `model`, which is
// null where the host has no whole model to offer.
Result<std::shared_ptr<Backend>> instantiate(const DeputyBackend& backend, const SplitOptions& options, int threads,
                                             bool reuse_memory = true,
                                             std::shared_ptr<const DeputyModelExtension> model = nullptr);

// Returns a pointer to the same backend that also owns `needed`, and releases that after the backend.
std::shared_ptr<Backend> keep_alive_for(std::shared_ptr<Backend> backend, std::shared_ptr<const void> needed);

// With the changes that $DEPUTY_LIMITS asks for, as in "nodes=5000:memory_bytes=512M".
Result<Limits> default_limits();

std::vector<OptionInfo> describe_options(const DeputyBackend& backend);

}  // namespace deputy
