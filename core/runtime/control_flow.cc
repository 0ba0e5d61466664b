#include "deputy/ops/control.h"
#include "deputy/runtime/subgraph.h"

namespace deputy {
namespace {

using Tensors = std::span<const int32_t>;

Status expect_same_types(const Graph& from, Tensors given, const Graph& to, Tensors taken, std::string_view what) {
  DEPUTY_REQUIRE(given.size() == taken.size(), "there {} {} for {}", given.size() == 1 ? "is" : "are",
                 count_of(given.size(), "value"), count_of(taken.size(), what));
  for (size_t i = 0; i < given.size(); ++i) {
    const ElementType type = from.tensors[given[i]].type;
    DEPUTY_REQUIRE(type == to.tensors[taken[i]].type, "{} {} is {}, but its value is {}", what, i,
                   to.tensors[taken[i]].type, type);
  }
  return {};
}

// Values cross between subgraphs by copy, so that each keeps a plan of its own and any backend can run inside it.
class Caller : public Intrinsic {
 protected:
  Caller(const Site& site, std::vector<int32_t> callees) : Intrinsic(site), callees_(std::move(callees)) {}

  Subgraph& callee(size_t index) const { return session_.subgraph(callees_[index]); }

  static Status within(const Subgraph& graph, Status status) {
    return std::move(status).within("subgraph {}", graph.index());
  }

  Status check_call(const Subgraph& graph, Tensors arguments) const {
    return within(graph, expect_same_types(overlay_.graph(), arguments, graph.graph(), graph.graph().inputs, "input"));
  }

  Status check_results(const Subgraph& graph) const {
    return within(graph,
                  expect_same_types(graph.graph(), graph.graph().outputs, overlay_.graph(), node_.outputs, "output"));
  }

  Status prepare(Subgraph& graph, Tensors arguments) const {
    for (size_t i = 0; i < arguments.size(); ++i) {
      DEPUTY_TRY(within(graph, graph.resize(graph.graph().inputs[i], overlay_.tensor(arguments[i]).shape)));
    }
    return within(graph, graph.prepare(Role::callee));
  }

  // For a subgraph that may never run. An error of its own, as when these shapes do not suit it, belongs to the invoke
  // that calls it. An operator or a backend that is missing is news now.
  Result<bool> try_to_prepare(Subgraph& graph, Tensors arguments) const {
    const Status status = prepare(graph, arguments);
    if (status.ok()) return true;
    if (status.error().code() != ErrorCode::failed || !session_.check_planned_nodes().ok()) return status.error();
    return false;
  }

  // The shape of a prepared subgraph's output, if it is the same on every run.
  static std::optional<Shape> result_shape(const Subgraph& graph, size_t index) {
    const int tensor = graph.graph().outputs[index];
    return graph.execution()->is_static(tensor) ? std::optional(graph.view(tensor).shape) : std::nullopt;
  }

  Status pass(Tensors arguments, Subgraph& to) const {
    for (size_t i = 0; i < arguments.size(); ++i) {
      DEPUTY_TRY(
          within(to, to.feed(to.graph().inputs[i], overlay_.tensor(arguments[i]).shape, overlay_.bytes(arguments[i]))));
    }
    return {};
  }

  Status call(Subgraph& graph) const {
    session_.planning = {};  // a loop may plan for as long as it runs, since it can be cancelled
    DEPUTY_TRY(within(graph, graph.prepare(Role::callee)));
    return within(graph, graph.run());
  }

  Status take(const Subgraph& from, Tensors results) const {
    for (size_t i = 0; i < results.size(); ++i) {
      const TensorView result = from.view(results[i]);
      DEPUTY_TRY(overlay_.assign(node_.outputs[i], result.shape, result.bytes));
    }
    return {};
  }

  std::vector<int32_t> callees_;
};

// IF, CASE, and a composite, which has one branch and no selector.
class Branch final : public Caller {
 public:
  Branch(const Site& site, std::vector<int32_t> branches, std::optional<ElementType> selector)
      : Caller(site, std::move(branches)), selector_(selector) {}

  Status check() override {
    DEPUTY_REQUIRE(!callees_.empty(), "it has no branch");
    DEPUTY_REQUIRE(!selector_ || (!node_.inputs.empty() && input(0).type == *selector_), "its first input must be {}",
                   *selector_);
    for (size_t i = 0; i < callees_.size(); ++i) {
      DEPUTY_TRY(check_call(callee(i), arguments()));
      DEPUTY_TRY(check_results(callee(i)));
    }
    return {};
  }

  Status infer() override {
    std::vector<std::optional<Shape>> shapes;
    bool can_run = false;
    for (size_t branch = 0; branch < callees_.size(); ++branch) {
      if (!can_run && branch + 1 == callees_.size()) {
        DEPUTY_TRY(prepare(callee(branch), arguments()));  // or else no invoke could succeed
      } else if (!DEPUTY_TRY(try_to_prepare(callee(branch), arguments()))) {
        continue;
      }
      for (size_t i = 0; i < node_.outputs.size(); ++i) {
        if (!can_run) shapes.push_back(result_shape(callee(branch), i));
        if (shapes[i] != result_shape(callee(branch), i)) shapes[i].reset();
      }
      can_run = true;
    }
    for (size_t i = 0; i < shapes.size(); ++i) {
      if (shapes[i]) overlay_.set_shape(node_.outputs[i], *shapes[i]);
    }
    return {};
  }

  Status run() override {
    Subgraph& branch = callee(DEPUTY_TRY(choice()));
    DEPUTY_TRY(pass(arguments(), branch));
    DEPUTY_TRY(call(branch));
    return take(branch, branch.graph().outputs);
  }

 private:
  Tensors arguments() const { return Tensors(node_.inputs).subspan(selector_ ? 1 : 0); }

  Result<size_t> choice() const {
    if (!selector_) return 0;
    DEPUTY_REQUIRE(input(0).shape.elements() == 1, "its first input has shape {}, but must have one element",
                   input(0).shape);
    if (selector_ == ElementType::boolean) return bytes_of(0)[0] != std::byte{0} ? 0 : 1;
    return std::min<size_t>(*reinterpret_cast<const uint32_t*>(bytes_of(0).data()), callees_.size() - 1);
  }

  std::optional<ElementType> selector_;
};

// Between rounds the loop's values are the condition's inputs. The body's outputs cannot go straight to its inputs,
// since they may be those inputs, in another order.
class Loop final : public Caller {
 public:
  Loop(const Site& site, std::vector<int32_t> graphs) : Caller(site, std::move(graphs)) {}

  Status check() override {
    DEPUTY_REQUIRE(&condition() != &body(), "its condition and its body are the same subgraph");
    DEPUTY_TRY(expect_same_types(overlay_.graph(), node_.inputs, overlay_.graph(), node_.outputs, "output"));
    DEPUTY_TRY(check_call(condition(), node_.inputs));
    DEPUTY_TRY(check_call(body(), node_.inputs));
    const Graph& test = condition().graph();
    DEPUTY_REQUIRE(test.outputs.size() == 1 && test.tensors[test.outputs[0]].type == ElementType::boolean,
                   "its condition must have one output, of type bool");
    return check_results(body());
  }

  // One value that changes its shape may change that of any other in the next round.
  Status infer() override {
    DEPUTY_TRY(prepare(condition(), node_.inputs));
    const bool can_turn = DEPUTY_TRY(try_to_prepare(body(), node_.inputs));
    for (int i = 0; can_turn && i < std::ssize(node_.inputs); ++i) {
      if (result_shape(body(), i) != input(i).shape) return {};
    }
    for (int i = 0; i < std::ssize(node_.inputs); ++i) overlay_.set_shape(node_.outputs[i], input(i).shape);
    return {};
  }

  Status run() override {
    DEPUTY_TRY(pass(node_.inputs, condition()));
    while (DEPUTY_TRY(holds())) {
      DEPUTY_TRY(carry(condition(), condition().graph().inputs, body()));
      DEPUTY_TRY(call(body()));
      DEPUTY_TRY(carry(body(), body().graph().outputs, condition()));
    }
    return take(condition(), condition().graph().inputs);
  }

 private:
  Subgraph& condition() const { return callee(0); }
  Subgraph& body() const { return callee(1); }

  Result<bool> holds() const {
    DEPUTY_TRY(call(condition()));
    const TensorView verdict = condition().view(condition().graph().outputs[0]);
    DEPUTY_REQUIRE(verdict.bytes.size() == 1, "its condition has shape {}, but must have one element", verdict.shape);
    return verdict.bytes[0] != std::byte{0};
  }

  static Status carry(const Subgraph& from, Tensors values, Subgraph& to) {
    for (size_t i = 0; i < values.size(); ++i) {
      const TensorView value = from.view(values[i]);
      DEPUTY_TRY(within(to, to.feed(to.graph().inputs[i], value.shape, value.bytes)));
    }
    return {};
  }
};

class Once final : public Caller {
 public:
  Once(const Site& site, std::vector<int32_t> graphs) : Caller(site, std::move(graphs)) {}

  Status check() override {
    DEPUTY_REQUIRE(node_.inputs.empty() && node_.outputs.empty(), "it can have neither inputs nor outputs");
    return check_call(callee(0), {});
  }

  Status infer() override { return prepare(callee(0), {}); }

  Status run() override {
    uint8_t& done = session_.initialized[callees_[0]];
    if (done != 0) return {};
    DEPUTY_TRY(call(callee(0)));
    done = 1;
    return {};
  }
};

}  // namespace

MadeIntrinsic make_control_flow(const Intrinsic::Site& site) {
  const std::vector<int32_t> callees = DEPUTY_TRY(ops::callees_of(site.node));
  switch (site.node.code) {
    case OpCode::if_: return std::make_unique<Branch>(site, callees, ElementType::boolean);
    case OpCode::stablehlo_case: return std::make_unique<Branch>(site, callees, ElementType::int32);
    case OpCode::stablehlo_composite: return std::make_unique<Branch>(site, callees, std::nullopt);
    case OpCode::while_: return std::make_unique<Loop>(site, callees);
    case OpCode::call_once: return std::make_unique<Once>(site, callees);
    default: return nullptr;
  }
}

}  // namespace deputy
