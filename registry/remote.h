// Backends that the options `isolate` and `via` put in another process.
#pragma once

#include "deputy/registry/options.h"

namespace deputy {

struct RemoteTable {
  std::shared_ptr<const DeputyBackend> table;  // which has the backend's options, and takes only tflite::kHostOption
  Status loaded;                               // or why there is none
};

// The error is a mistake in the choice, such as an unknown name or option. With `is_fenced`, the worker checks the
// backend's use of memory as `deputy conform` does.
Result<RemoteTable> load_remotely(const std::string& name, const SplitOptions& options, bool is_fenced = false);

}  // namespace deputy
