// Finds the steps that can write their result over their first operand, and offers the host what it can share. The
// steps are those of fusion.h. They must be in their final order, since fusion and bind_outputs both add later reads.
#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "deputy/sdk/lowering/values.h"

namespace deputy::sdk::lowering {

// The most that a step changes if its result has the memory of its first operand. A plain copy changes nothing.
struct Overwrite {
  size_t range_count = 0;
  size_t byte_count = 0;
};

// Updates of which each takes the result of the one before, and is its last reader. All of their results can therefore
// have the memory of the last one.
template <class S>
struct UpdateChain {
  // Where the operand of the first update lies.
  enum class Start {
    apart,    // in other memory, so the first update copies it
    shared,   // it is the program's own, and can be computed in the chain's memory
    offered,  // in an input, which the host may give to the chain as its output; every update must then be announced
  };

  std::vector<S*> updates;
  Start start = Start::apart;
  Overwrite total;
};

// `overwrite_of(step)` returns a std::optional<Overwrite>, which is empty unless the step can run in place. Such a step
// must be the only writer of its result, and must compare the two addresses in each run.
//
// This offers each output that is a plain copy of an input as a view, and each chain that leads from an input to an
// output as an update. It returns all of the chains.
template <class S, class Describe>
std::vector<UpdateChain<S>> plan_in_place(const std::vector<std::unique_ptr<S>>& steps, const Partition& partition,
                                          const Describe& overwrite_of) {
  using Start = typename UpdateChain<S>::Start;
  const auto operand_of = [](const S& step) -> const Value* { return *std::ranges::begin(step.reads()); };
  const auto is_input = [&](const Value* value) {
    return value->tensor != kAbsent && !value->escapes && !partition.graph().has_value(value->tensor) &&
           !partition.graph().tensor(value->tensor).is_variable;
  };
  std::unordered_map<const Value*, int> reads_left;
  for (const auto& step : steps) {
    for (const Value* value : step->reads()) ++reads_left[value];
  }

  std::vector<UpdateChain<S>> chains;
  std::unordered_map<const Value*, size_t> chain_of;  // by its last result so far
  const auto add_update = [&](S& step, Overwrite overwrite) {
    const Value* old = operand_of(step);
    const bool is_last_read = reads_left[old] == 1;
    const bool is_free = is_last_read && old->tensor == kAbsent && !old->is_constant;
    const size_t index = is_free && chain_of.contains(old) ? chain_of[old] : chains.size();
    if (index == chains.size()) {
      const bool can_offer = is_last_read && is_input(old);
      chains.push_back({.start = is_free ? Start::shared : can_offer ? Start::offered : Start::apart});
    }
    chains[index].updates.push_back(&step);
    chains[index].total.range_count += overwrite.range_count;
    chains[index].total.byte_count += overwrite.byte_count;
    chain_of[step.writes()] = index;
  };
  for (const auto& step : steps) {
    const std::optional<Overwrite> overwrite = overwrite_of(*step);
    if (overwrite && overwrite->byte_count > 0) {
      add_update(*step, *overwrite);
    } else if (overwrite && step->writes()->escapes && is_input(operand_of(*step))) {
      partition.offer_in_place(operand_of(*step)->tensor, step->writes()->tensor);
    }
    for (const Value* value : step->reads()) --reads_left[value];
  }

  for (UpdateChain<S>& chain : chains) {
    if (chain.start != Start::offered) continue;
    const int input = operand_of(*chain.updates.front())->tensor;
    const Value* result = chain.updates.back()->writes();
    // Saving more bytes than the tensor has would cost more than copying it.
    if (result->escapes && chain.total.byte_count <= partition.graph().tensor(input).byte_size()) {
      partition.offer_in_place(input, result->tensor, chain.total.range_count, chain.total.byte_count);
    } else {
      chain.start = Start::apart;
    }
  }
  return chains;
}

}  // namespace deputy::sdk::lowering
