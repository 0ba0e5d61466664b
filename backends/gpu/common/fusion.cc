#include "deputy/gpu/fusion.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>
#include <utility>

namespace deputy::gpu {
namespace {

bool is_dense(const PostOp& post_op, const Step& step) {
  return post_op.operand != nullptr && post_op.broadcast.run == step.result->count;
}

// The same function, with the operand as what flows through the chain.
void exchange(Step& map) {
  std::swap(map.first, map.chain[0].operand);
  map.chain[0].is_swapped = !map.chain[0].is_swapped;
}

// Each pattern looks from a step back to the one that feeds it. The merged step takes the later one's place, where all
// of its operands exist.
class Fuser {
 public:
  explicit Fuser(std::vector<Step>& steps) {
    for (Step& step : steps) {
      for (const Value* value : step.values()) readers_[value] += value != step.result ? 1 : 0;
      const auto [entry, is_first] = writer_.try_emplace(step.result, &step);
      if (!is_first) entry->second = nullptr;
    }
  }

  // f(g(x), x), as in swish: x need not be stored, since the chain remembers it for one post-op.
  bool close_gate(Step& map) {
    Step* gate = private_writer(map.first);
    if (gate == nullptr || gate->variant.kernel != Kernel::map || gate->chain.size() != 1 || map.chain.size() != 1)
      return false;
    PostOp& post_op = map.chain[0];
    if (post_op.operand != gate->first || !is_dense(post_op, map)) return false;
    --readers_[post_op.operand];
    post_op.operand = nullptr;
    post_op.takes_earlier_input = true;
    merge(*gate, map);
    return true;
  }

  bool extend_chain(Step& map) {
    Step* source = private_writer(map.first);
    if (source == nullptr || source->chain.size() + map.chain.size() > kStages) return false;
    merge(*source, map);
    return true;
  }

 private:
  // The step that alone writes `value`, if that has one reader and no other use.
  Step* private_writer(const Value* value) {
    const auto writer = writer_.find(value);
    return value->escapes || readers_[value] != 1 || writer == writer_.end() ? nullptr : writer->second;
  }

  // The source is left without a result.
  static void merge(Step& source, Step& map) {
    source.chain.insert(source.chain.end(), map.chain.begin(), map.chain.end());
    for (const int node : map.nodes) {
      if (node != source.nodes.back()) source.nodes.push_back(node);
    }
    source.result = map.result;
    map = std::exchange(source, {});
  }

  std::unordered_map<const Value*, int> readers_;
  std::unordered_map<const Value*, Step*> writer_;  // null where there are several
};

}  // namespace

void prune(std::vector<Step>& steps) {
  std::unordered_set<const Value*> needed;
  for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
    if (!step->result->escapes && !needed.contains(step->result)) continue;
    for (const Value* value : step->values()) needed.insert(value);
  }
  std::erase_if(steps, [&](const Step& step) { return !needed.contains(step.result); });
}

void fuse(std::vector<Step>& steps) {
  Fuser fuser(steps);
  for (const auto pattern : {&Fuser::close_gate, &Fuser::extend_chain}) {
    for (Step& step : steps) {
      if (step.result == nullptr || step.variant.kernel != Kernel::map || (fuser.*pattern)(step)) continue;
      if (step.chain.size() > 1 || !is_dense(step.chain[0], step)) continue;
      exchange(step);
      (fuser.*pattern)(step);
    }
  }
  std::erase_if(steps, [](const Step& step) { return step.result == nullptr; });
}

}  // namespace deputy::gpu
