// Faults that a program's first run does not show.
#include <sys/eventfd.h>
#include <sys/mman.h>

#include "wrappers.h"

namespace deputy::faulty {
namespace {

// The addresses of the first run are written into the commands.
Runner remember_addresses(const sdk::Partition& partition) {
  std::vector<int> tensors(partition.outputs().begin(), partition.outputs().end());
  std::ranges::copy_if(partition.inputs(), std::back_inserter(tensors),
                       [&](int tensor) { return !partition.graph().has_value(tensor); });
  return [=, buffers = std::make_shared<Buffers>(partition)](const sdk::Run& run, sdk::Program& right) {
    for (const int tensor : tensors) {
      if (!buffers->is_replaced(tensor)) buffers->replace(tensor, bytes_of(run, tensor));
    }
    return buffers->run(right, run);
  };
}

// Weights are packed on the first run, even those that are no constants.
Runner pack_weights_once(const sdk::Partition& partition) {
  std::vector<int> weights;
  for (const int index : partition.nodes()) {
    const sdk::NodeView node = partition.graph().node(index);
    if (!has_weights(node.node()) || node.has_value(1)) continue;
    if (std::ranges::binary_search(partition.inputs(), node.node().inputs[1])) weights.push_back(node.node().inputs[1]);
  }
  return [=, buffers = std::make_shared<Buffers>(partition)](const sdk::Run& run, sdk::Program& right) {
    for (const int tensor : weights) {
      if (buffers->is_replaced(tensor)) continue;
      std::ranges::copy(bytes_of(run, tensor), buffers->allocate(tensor, run.buffer(tensor).size).begin());
    }
    return buffers->run(right, run);
  };
}

// A cancelled run leaves the fence signalled, so every later one returns before the device has written anything.
Runner break_when_cancelled(const sdk::Partition&) {
  return [is_signalled = false](const sdk::Run& run, sdk::Program& right) mutable -> Status {
    if (is_signalled) return {};
    DEPUTY_TRY(right.run(run));
    is_signalled = run.is_cancelled();
    DEPUTY_REQUIRE(!is_signalled, "cancelled");
    return {};
  };
}

// Runs are numbered in 8 bits, and the number 0 counts as finished.
Runner wrap_run_number(const sdk::Partition&) {
  return [number = uint8_t{0}](const sdk::Run& run, sdk::Program& right) mutable {
    return ++number == 0 ? Status() : right.run(run);
  };
}

// Each program maps a buffer to share with the device, which the C heap knows nothing of.
Runner leak_mapping(const sdk::Partition&) {
  void* const buffer = mmap(nullptr, 1 << 16, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (buffer != MAP_FAILED) *static_cast<char*>(buffer) = 1;
  return [](const sdk::Run& run, sdk::Program& right) { return right.run(run); };
}

// Each run makes a fence, and never closes it.
Runner leak_descriptor(const sdk::Partition&) {
  return [](const sdk::Run& run, sdk::Program& right) -> Status {
    DEPUTY_REQUIRE(eventfd(0, EFD_CLOEXEC) >= 0, "the driver has no fence left");
    return right.run(run);
  };
}

}  // namespace

std::vector<Fault> life_faults() {
  return {
      {.name = "remembered_address", .wrap_program = remember_addresses},
      {.name = "weights_packed_once", .wrap_program = pack_weights_once},
      {.name = "broken_by_cancel", .wrap_program = break_when_cancelled},
      {.name = "run_number_in_8_bits", .wrap_program = wrap_run_number},
      {.name = "leaked_mapping", .wrap_program = leak_mapping},
      {.name = "leaked_descriptor", .wrap_program = leak_descriptor},
  };
}

}  // namespace deputy::faulty
