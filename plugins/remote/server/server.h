// The worker's end of plugins/worker: it is the backend's host, in the real host's stead.
#pragma once

#include "deputy/platform/shared_memory.h"
#include "deputy/registry/registry.h"
#include "deputy/worker/channel.h"

namespace deputy::worker {

// Answers until the stream ends. Without a `shared` region, tensors travel in the messages. The error is a host that
// broke the protocol.
Status serve(Channel& channel, SharedMemory* shared, const Registry& registry);

// The same on standard input and output, as a whole process, which ends when its host has gone, even if it hangs.
Status serve_standard_streams(bool shares_memory, const Registry& registry);

}  // namespace deputy::worker
