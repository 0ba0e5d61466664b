// From nodes to steps. A rule's error is the reason to decline the node, so claiming and compiling cannot disagree.
#pragma once

#include <algorithm>

#include "deputy/base/math.h"
#include "deputy/gpu/device.h"
#include "deputy/gpu/lowering/encoding.h"
#include "deputy/sdk/lowering/axes.h"
#include "deputy/sdk/lowering/padding.h"
#include "deputy/sdk/lowering/rule_table.h"

namespace deputy::gpu {

using namespace sdk::lowering;
using sdk::NodeView;

// A value that a PAD makes from `inner`.
struct Padded {
  Value* inner = nullptr;
  Padding padding;
};

class Lowering {
 public:
  explicit Lowering(const Limits& limits);

  Status lower(const NodeView& node);

  // ---- For the rules ----

  const Limits& limits() const { return limits_; }  // with the size of every group

  Value* input(const NodeView& node, int index);
  Value* output(const NodeView& node, int index = 0);
  void alias_output(const NodeView& node, Value* value) { values.alias(node.node().outputs[0], value); }
  Value* temporary(int type, int64_t count) { return values.add({.type = type, .count = count}); }
  Value* temporary_like(const Value& model, int64_t elements);
  Value* constant(int type, int64_t count, std::function<Result<Contents>()> contents, int made_from = kAbsent);

  template <class Parameters>
  Step& add(Kernel kernel, const Parameters& parameters, int64_t threads, Value* result, Value* first) {
    return add(kernel, std::as_bytes(std::span(&parameters, 1)), threads, result, first);
  }

  // Divides the groups into teams that each make one of `count` results from `terms` terms. Neighbouring threads are in
  // one team if the terms are neighbours, and otherwise in neighbouring teams.
  Result<Teams> teams_for(int64_t count, int64_t terms, bool terms_are_neighbours) const;

  // Drivers end a kernel that runs long, and some silently cut a long loop short.
  static Status allow_loop(int64_t turns);

  std::unordered_map<const Value*, Padded> padded;

  // ---- For the program ----

  ValueTable<Value> values;
  Steps steps;
  std::vector<IndexCheck> checks;

 private:
  Step& add(Kernel kernel, Bytes parameters, int64_t threads, Value* result, Value* first);

  Limits limits_;
  int32_t node_ = 0;
};

using Rules = RuleTable<Lowering>;

void add_elementwise_rules(Rules& rules);
void add_image_rules(Rules& rules);
void add_indexing_rules(Rules& rules);
void add_layer_rules(Rules& rules);
void add_movement_rules(Rules& rules);
void add_reduction_rules(Rules& rules);

}  // namespace deputy::gpu
