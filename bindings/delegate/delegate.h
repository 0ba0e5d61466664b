// Any backend as a classic TFLite delegate, for hosts from TFLite 2.9 on. It calls no function of its host's by name.
#pragma once

#include "deputy/abi/plugin.h"
#include "deputy/registry/backend_list.h"
#include "tensorflow/lite/c/common.h"

namespace deputy::delegate {

class BufferHandles;

// `backend` must outlive it. Without `threads`, it takes as many as its host recommends.
Result<TfLiteDelegate*> create(const DeputyBackend& backend, const std::vector<BackendOption>& options,
                               std::optional<int> threads = {});
void destroy(TfLiteDelegate* delegate);

// What one was made from, so that Deputy can run the backend itself. Null for a delegate that create() did not make.
struct Recipe {
  const DeputyBackend& backend;
  std::vector<BackendOption> options;
  std::optional<int> threads;
};
const Recipe* recipe_of(const TfLiteDelegate& delegate);

Result<BufferHandles*> buffer_handles_of(TfLiteDelegate* delegate);

}  // namespace deputy::delegate
