#include "deputy/platform/standard_streams.h"
#include "deputy/platform/child_process.h"
#include "deputy/serve/serve.h"

namespace deputy::worker {

Status serve_standard_streams(bool shares_memory, const Registry& registry) {
  DEPUTY_REQUIRE(!is_terminal(kStandardInput) && !is_terminal(kStandardOutput),
                 "{}: the options isolate and via start it (see docs/guards.md)", kNoTerminal);
  std::optional<SharedMemory> shared;
  if (shares_memory) shared.emplace(Descriptor(ChildProcess::kSharedDescriptor));
  Channel channel(attach_to_parent());
  return serve(channel, shared ? &*shared : nullptr, registry);
}

}  // namespace deputy::worker
