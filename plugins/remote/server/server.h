// The worker's end. To the backend it is the host: it rebuilds the real host's graphs and calls from the messages.
#pragma once

#include <memory>
#include <variant>

#include "deputy/platform/shared_memory.h"
#include "deputy/remote/protocol/channel.h"

namespace deputy::remote {

struct LoadedBackend {
  const DeputyBackend* table = nullptr;  // it must last until serve() returns
  std::vector<DeputyOptionValue> options;
  std::shared_ptr<const void> option_storage;  // what `options` point into
  Welcome welcome;                             // the server fills in the name, flags and version
};

// Finds the backend that the host asks for, and checks its options. A failure goes to the host as it is.
using LoadResult = std::variant<LoadedBackend, Failure>;
using LoadBackend = std::function<LoadResult(const Hello&)>;

// Answers requests until the stream ends. If `shared` is null, tensors travel in the messages. It fails only if the
// host breaks the protocol.
Status serve(Channel& channel, SharedMemory* shared, const LoadBackend& load);

// Serves on standard input and output, and takes over the whole process: that exits when its host has gone, even if the
// backend hangs.
Status serve_standard_streams(bool shares_memory, const LoadBackend& load);

}  // namespace deputy::remote
