// Backends that the options `isolate` and `via` put in another process, and that process's side of them. In a build
// without DEPUTY_REMOTE, these functions say so in their errors.
#pragma once

#include "deputy/registry/options.h"

namespace deputy {

struct RemoteTable {
  std::shared_ptr<const DeputyBackend> table;  // it takes no options, since the worker already has them
  Status loaded;                               // why `table` is null
  Identity identity;                           // only for Purpose::identify
  std::vector<std::string> devices;            // likewise
};

// In a trial, the worker checks the backend's use of memory as `deputy conform` does.
enum class Purpose { run, trial, identify };

// Starts a worker, and has it load the backend. The error is the user's mistake, such as an unknown name or option.
Result<RemoteTable> load_remotely(const std::string& name, const SplitOptions& options, Purpose purpose = Purpose::run);

// Wraps a table in the memory checks of a trial. The result must last until run_worker() returns.
using FenceBackend = std::function<const DeputyBackend*(const DeputyBackend&)>;

// Makes this process a worker, which serves the backends of `registry` on standard input and output until its host has
// gone. Without `fence`, it refuses trials.
Status run_worker(const Registry& registry, bool shares_memory, const FenceBackend& fence = {});

}  // namespace deputy
