// A backend's rule for each operator that it knows.
#pragma once

#include <functional>
#include <unordered_map>

#include "deputy/sdk/graph_view.h"

namespace deputy::sdk::lowering {

template <class Lowering>
class RuleTable {
 public:
  using Rule = std::function<Status(Lowering&, const NodeView&)>;

  // `rule` is called with (Lowering&, const Op&, const NodeView&).
  template <class... Ops, class Typed>
  void add(Typed rule) {
    (add_one<Ops>(rule), ...);
  }

  const Rule* find(const Node& node) const {
    const auto found = rules_.find(node.op_name());
    return found != rules_.end() ? &found->second : nullptr;
  }

 private:
  template <class Op, class Typed>
  void add_one(Typed rule) {
    const std::string_view name = Op::id.code == OpCode::custom ? Op::id.custom_name : to_string(Op::id.code);
    rules_[name] = [rule](Lowering& to, const NodeView& node) -> Status {
      const Result<Op> op = node.as<Op>();
      return op.ok() ? rule(to, *op, node) : op.status();
    };
  }

  std::unordered_map<std::string_view, Rule> rules_;
};

}  // namespace deputy::sdk::lowering
