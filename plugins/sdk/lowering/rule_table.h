// A backend's rule for each operator that it knows. A rule's error is the reason to decline the node, so a backend that
// runs its rules both to claim and to compile cannot disagree with itself.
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

  // Takes every operator of `others`, whose rules first describe the node as a Description. `rule` is then called with
  // (Lowering&, const Description&, const NodeView&).
  template <class Description, class Described>
  void add_through(const RuleTable<Description>& others, Described rule) {
    for (const auto& [name, describe] : others.rules_) {
      rules_[name] = [first = describe, rule](Lowering& to, const NodeView& node) -> Status {
        Description description;
        DEPUTY_TRY(first(description, node));
        return rule(to, description, node);
      };
    }
  }

  Result<const Rule*> find(const Node& node) const {
    const auto found = rules_.find(node.op_name());
    DEPUTY_REQUIRE(found != rules_.end(), "no kernel for {}", node.op_name());
    return &found->second;
  }

 private:
  template <class>
  friend class RuleTable;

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
