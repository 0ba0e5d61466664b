// Backends that the options `isolate` and `via` put in another process.
#pragma once

#include "deputy/registry/options.h"

namespace deputy {

struct RemoteTable {
  std::shared_ptr<const DeputyBackend> table;  // which has the backend's options, and takes only tflite::kHostOption
  Status loaded;                               // or why there is none
  Identity identity;                           // if that was the purpose
};

// In a trial, the worker checks the backend's use of memory as `deputy conform` does.
enum class Purpose { run, trial, identify };

// Where a fork has left a plugin unusable in this process, changes the choice to that of the same file in a worker.
void isolate_after_fork(const Registry& registry, std::string& name, SplitOptions& options);

// The error is a mistake in the choice, such as an unknown name or option.
Result<RemoteTable> load_remotely(const std::string& name, const SplitOptions& options, Purpose purpose = Purpose::run);

}  // namespace deputy
