#include "deputy/gpu/launches.h"

#include <algorithm>

namespace deputy::gpu {
namespace {

int source_for(const PostOp& post_op, const Step& step) {
  if (post_op.operand == nullptr) return post_op.takes_earlier_input ? kEarlierInput : kImmediate;
  const auto& [skip, count, run] = post_op.broadcast;
  if (count * run == 1) return kSplat;
  if (step.variant.spec_constants[RESULT_IN_QUADS] == 0) return kScattered;
  if (run == step.result->count) return kDense;
  if (run % 4 == 0) return kRuns;
  return run == 1 && skip % 4 == 0 ? kSplat : kScattered;
}

Launch launch_for(const Step& step, const std::function<Slice(const Value*)>& slice_of) {
  Launch launch{.variant = step.variant, .common = {.groups = step.groups}, .parameters = step.parameters};
  const std::array<Value*, kSlots> values = step.values();
  for (int slot = 0; slot < kSlots; ++slot) {
    if (values[slot] == nullptr) continue;
    launch.slices[slot] = slice_of(values[slot]);
    launch.variant.spec_constants[RESULT_TYPE + slot] = values[slot]->type;
  }
  const std::array stages{&launch.common.stage0, &launch.common.stage1, &launch.common.stage2};
  for (size_t i = 0; i < step.chain.size(); ++i) {
    const PostOp& post_op = step.chain[i];
    *stages[i] = post_op.stage;
    stages[i]->repetition = {divisor(post_op.broadcast.skip), divisor(post_op.broadcast.count),
                             divisor(post_op.broadcast.run)};
    launch.variant.spec_constants[OPCODE0 + i] = post_op.function + kArithmetic * post_op.arithmetic +
                                                 kSource * source_for(post_op, step) + kSwapped * post_op.is_swapped;
  }
  return launch;
}

bool overlap(const Slice& a, const Slice& b) {
  return a.buffer != nullptr && a.buffer == b.buffer && a.offset < b.offset + b.size_in_words() &&
         b.offset < a.offset + a.size_in_words();
}

bool writes_into(const Launch& writer, const Launch& other) {
  return std::ranges::any_of(other.slices, [&](const Slice& slice) { return overlap(writer.slices[kResult], slice); });
}

}  // namespace

std::vector<Launch> launches_for(const Steps& steps, const std::function<Slice(const Value*)>& slice_of) {
  constexpr size_t kMostAtOnce = 16;  // which keeps this linear
  std::vector<Launch> launches;
  size_t running = 0;  // since the last that waited
  for (const auto& step : steps) {
    Launch launch = launch_for(*step, slice_of);
    const auto conflicts = [&](const Launch& other) {
      return writes_into(other, launch) || writes_into(launch, other);
    };
    launch.waits = running == kMostAtOnce || std::ranges::any_of(std::span(launches).last(running), conflicts);
    running = launch.waits ? 1 : running + 1;
    launches.push_back(std::move(launch));
  }
  return launches;
}

}  // namespace deputy::gpu
