// Copies a run's tensors to the worker and back. `memory` is null where no memory is shared.
#pragma once

#include "deputy/platform/shared_memory.h"
#include "deputy/remote/protocol/messages.h"

namespace deputy::remote {

// Completes `request`. Its operands already name their tensors, and the first `inputs` of them are inputs.
Status pack_run(const DeputyRun& run, size_t inputs, SharedMemory* memory, Run& request);

// Writes the outputs and the variables. The error is a reply that does not fit the request.
Status unpack_run(const Run& request, size_t inputs, const Indices& variables, SharedMemory* memory,
                  const RunResult& reply, DeputyRun& run);

}  // namespace deputy::remote
