#include "deputy/gpu/fusion.h"

#include "deputy/sdk/lowering/fusion.h"

namespace deputy::gpu {
namespace {

using StepFuser = sdk::lowering::Fuser<Step>;
using Merged = std::unique_ptr<Step>;

// Whether the step is one function of two values that both have the result's size.
bool is_dense_binary(const Step& step) {
  return step.variant.kernel == Kernel::map && step.chain.size() == 1 && step.chain[0].operand != nullptr &&
         step.chain[0].broadcast.run == step.result->count;
}

// If the source's result is the map's operand, the map's two values change places, so that it flows through the chain.
void make_first(const Step& source, Step& map) {
  if (map.first == source.result) return;
  std::swap(map.first, map.chain[0].operand);
  map.chain[0].is_swapped = !map.chain[0].is_swapped;
}

Merged extend_chain(StepFuser& fuser, Step& source, Step& map, int) {
  if (map.variant.kernel != Kernel::map || source.chain.size() + map.chain.size() > kStages) return nullptr;
  if (map.first != source.result && !is_dense_binary(map)) return nullptr;
  make_first(source, map);
  source.chain.insert(source.chain.end(), map.chain.begin(), map.chain.end());
  source.result = map.result;
  return fuser.take(source);
}

// In f(g(x), x), such as swish, x need not be stored, since the chain remembers it for one post-op.
Merged merge_gate(StepFuser& fuser, Step& gate, Step& map, int input) {
  if (gate.variant.kernel != Kernel::map || gate.chain.size() != 1 || !is_dense_binary(map)) return nullptr;
  if (gate.first != map.first && gate.first != map.chain[0].operand) return nullptr;
  make_first(gate, map);
  map.chain[0].operand = nullptr;
  map.chain[0].takes_earlier_input = true;
  return extend_chain(fuser, gate, map, input);
}

}  // namespace

void fuse(Steps& steps) {
  StepFuser fuser(steps);
  fuser.apply<Step, Step>(merge_gate);
  fuser.apply<Step, Step>(extend_chain);
}

}  // namespace deputy::gpu
