// The host's side of a run: its tensors to the worker, and back. `region` is null where no memory is shared.
#pragma once

#include "deputy/platform/shared_memory.h"
#include "deputy/worker/messages.h"

namespace deputy::worker {

// Fills in a request whose operands have their `tensor`, and of which the first `inputs` are inputs.
Status pack_run(const DeputyRun& run, size_t inputs, SharedMemory* region, Run& request);

// Writes the outputs and the variables. The error is a reply that does not fit the request.
Status unpack_run(const Run& request, size_t inputs, const Indices& variables, SharedMemory* region, const Ran& reply,
                  DeputyRun& run);

}  // namespace deputy::worker
