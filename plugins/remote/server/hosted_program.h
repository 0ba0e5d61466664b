#pragma once

#include "deputy/platform/shared_memory.h"
#include "deputy/remote/server/hosted_plan.h"

namespace deputy::remote {

// A partition that the backend has compiled, and the buffers that a run shows it.
class HostedProgram {
 public:
  static Result<std::unique_ptr<HostedProgram>> compile(const DeputyBackend& table, void* instance,
                                                        std::shared_ptr<HostedPlan> plan, WirePartition partition);
  HostedProgram(const HostedProgram&) = delete;
  HostedProgram& operator=(const HostedProgram&) = delete;
  ~HostedProgram();

  // The reply lasts until the next run.
  Status run(const Run& request, SharedMemory& memory, bool is_shared, RunResult& reply);

 private:
  struct Call;

  HostedProgram(const DeputyBackend& table, std::shared_ptr<HostedPlan> plan, WirePartition partition);
  Status bind(const Operand& operand, bool is_input, const SharedMemory& memory, bool is_shared);
  Status resize(int tensor, DeputyShape shape, size_t size);
  Status check_dynamic_node() const;

  const DeputyBackend& table_;
  std::shared_ptr<HostedPlan> plan_;
  WirePartition partition_;
  std::optional<void*> handle_;
  AlignedBuffer scratch_;
  Indices operands_;  // the tensors that a Run must have, in order
  bool is_dynamic_ = false;

  struct Slot {
    DeputyBuffer buffer{sizeof(DeputyBuffer)};
    Shape shape;
    std::shared_ptr<const AlignedBuffer> memory;
    bool is_sized_here = false;
  };
  std::map<int, Slot> slots_;
  std::vector<const DeputyBuffer*> buffers_;
};

}  // namespace deputy::remote
