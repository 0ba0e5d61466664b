// Faults that only a deep partition shows. Each of its nodes is right alone.
#include "deputy/base/math.h"
#include "wrappers.h"

namespace deputy::faulty {
namespace {

constexpr int kRingSize = 3;
constexpr int kCommands = 64;
constexpr size_t kOffsetLimit = 1 << 20;

// Interior tensors take turns in a ring of buffers, so one that is read more than three nodes later is overwritten.
Step reuse_too_early(const Site& site, Step right) {
  const sdk::Partition& partition = site.partition;
  const int position = position_of(partition, site.view.index());
  if (position < kRingSize || !is_interior(partition, site.node().outputs[0])) return right;
  const int victim = partition.graph().node(partition.nodes()[position - kRingSize]).node().outputs[0];
  const std::vector<sdk::NodeView> all = readers(partition, victim);
  if (!is_interior(partition, victim) || all.empty() || position_of(partition, all.back().index()) <= position)
    return right;
  return [=](const Call& call) -> Status {
    DEPUTY_TRY(right(call));
    const Bytes old = DEPUTY_TRY(call.bytes_at(victim));
    const std::span<std::byte> output = call.write<std::byte>();
    std::copy_n(output.begin(), std::min(output.size(), old.size()), const_cast<std::byte*>(old.data()));
    return {};
  };
}

// The weights are packed one after another, and a command holds 20 bits of their offset.
Runner wrap_weight_offsets(const sdk::Partition& partition) {
  const sdk::GraphView& graph = partition.graph();
  const auto buffers = std::make_shared<Buffers>(partition);
  std::vector<std::byte> packed;
  std::map<int, size_t> offsets;
  for (const int index : partition.nodes()) {
    const sdk::NodeView node = graph.node(index);
    if (!has_weights(node.node()) || !node.has_value(1)) continue;
    if (!offsets.try_emplace(node.node().inputs[1], packed.size()).second) continue;
    const Bytes weights = node.bytes(1).value();
    packed.insert(packed.end(), weights.begin(), weights.end());
    packed.resize(round_up(packed.size(), 16));
  }
  for (const auto& [tensor, offset] : offsets) {
    if (offset < kOffsetLimit) continue;
    const size_t size = graph.tensor(tensor).byte_size();
    std::copy_n(packed.data() + offset % kOffsetLimit, size, buffers->allocate(tensor, size).begin());
  }
  return [=](const sdk::Run& run, sdk::Program& right) { return buffers->run(right, run); };
}

}  // namespace

std::vector<Fault> partition_faults() {
  return {
      {.name = "residual_reused_early", .wrap = reuse_too_early},
      around(
          "command_list_of_64",
          [](const Site& site) { return position_of(site.partition, site.view.index()) >= kCommands; },
          [](const Call&, const Step&) { return Status(); }),
      {.name = "weight_offset_wraps", .wrap_program = wrap_weight_offsets},
  };
}

}  // namespace deputy::faulty
