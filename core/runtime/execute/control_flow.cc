// IF, CASE, CALL_ONCE, and a composite that is not inlined.
#include <algorithm>

#include "deputy/ops/control.h"
#include "deputy/runtime/execute/caller.h"

namespace deputy {
namespace {

// A composite has one branch and no selector.
class Branch final : public Caller {
 public:
  Branch(const Site& site, std::span<const int32_t> branches, std::optional<ElementType> selector)
      : Caller(site, branches), selector_(selector), is_valid_(branches.size()) {}

  Status check() override {
    DEPUTY_REQUIRE(!calls_.empty(), "it has no branch");
    DEPUTY_REQUIRE(!selector_ || (!node_.inputs.empty() && input(0).type == *selector_), "its first input must be {}",
                   *selector_);
    for (const Call& call : calls_) {
      DEPUTY_TRY(check_arguments(call, arguments()));
      DEPUTY_TRY(check_results(call));
    }
    for (size_t i = 0; selector_ && i < arguments().size(); ++i) DEPUTY_TRY(pass_if_constant(i, arguments()[i]));
    return {};
  }

  // What all valid branches agree on holds for the node.
  Status infer() override {
    std::vector<std::optional<Shape>> shapes;
    bool can_run = false;
    for (size_t branch = 0; branch < calls_.size(); ++branch) {
      Call& call = calls_[branch];
      pass_arguments(call);
      if (!can_run && branch + 1 == calls_.size()) {
        DEPUTY_TRY(call.prepare());  // or else no invoke could succeed
      } else if (!DEPUTY_TRY(try_to_prepare(call))) {
        continue;
      }
      const std::vector<std::optional<size_t>> origins = call.origins();
      if (!can_run) origins_ = origins;
      for (size_t i = 0; i < node_.outputs.size(); ++i) {
        if (!can_run) shapes.push_back(call.fixed_shape(i));
        if (shapes[i] != call.fixed_shape(i)) shapes[i].reset();
        if (origins_[i] != origins[i]) origins_[i].reset();
      }
      is_valid_[branch] = can_run = true;
    }
    for (size_t i = 0; i < shapes.size(); ++i) {
      if (shapes[i]) overlay_.set_shape(node_.outputs[i], *shapes[i]);
    }
    return {};
  }

  void describe(Step& step) const override {
    Caller::describe(step);
    for (size_t i = 0; i < origins_.size(); ++i) {
      if (!origins_[i]) continue;
      step.offers.push_back({arguments()[*origins_[i]], node_.outputs[i],
                             is_view(i) ? InPlaceOffer::Kind::view : InPlaceOffer::Kind::update});
    }
  }

  Status warm_up(Storage& storage) override {
    if (!overlay_.has_shapes(node_) || !has_memory()) return {};
    for (size_t branch = 0; branch < calls_.size(); ++branch) {
      if (!is_valid_[branch]) continue;
      connect(calls_[branch], storage);
      DEPUTY_TRY(calls_[branch].bind());
    }
    return {};
  }

  Status run(Storage& storage) override {
    Call& call = calls_[DEPUTY_TRY(choice())];
    connect(call, storage);
    DEPUTY_TRY(run_call(call));
    for (size_t i = 0; i < node_.outputs.size(); ++i) {
      const int tensor = node_.outputs[i];
      if (overlay_.has_shape(tensor)) {
        DEPUTY_REQUIRE(overlay_.tensor(tensor).shape == call.result_shape(i), "{} has shape {}, but its value has {}",
                       overlay_.graph().tensor_label(tensor), overlay_.tensor(tensor).shape, call.result_shape(i));
        continue;
      }
      overlay_.set_shape(tensor, call.result_shape(i));
      overlay_.bind(tensor, overlay_.own_memory(tensor).data(), overlay_.own_memory(tensor).size());
    }
    return {};
  }

 private:
  Tensors arguments() const { return Tensors(node_.inputs).subspan(selector_ ? 1 : 0); }

  // Whether the result is the very argument that it can be made from.
  bool hands_on(const Call& call, size_t result) const {
    if (result >= origins_.size() || !origins_[result]) return false;
    const int tensor = call.graph().inputs[*origins_[result]];
    return call.graph().outputs[result] == tensor && !call.graph().tensors[tensor].is_variable;
  }

  void pass_arguments(Call& call) const {
    for (size_t i = 0; i < arguments().size(); ++i) pass(call, i, arguments()[i]);
  }

  void connect(Call& call, const Storage& storage) const {
    pass_arguments(call);
    for (size_t i = 0; i < node_.outputs.size(); ++i) {
      const int tensor = node_.outputs[i];
      if (!overlay_.has_shape(tensor)) {
        call.receive(i, overlay_.own_memory(tensor));
      } else if (is_view(i) && overlay_.buffer(tensor).data == overlay_.buffer(arguments()[*origins_[i]]).data) {
        call.ignore(i);
      } else {
        call.receive(i, memory_of(tensor), storage.is_state(tensor));
      }
    }
  }

  bool is_view(size_t result) const {
    return std::ranges::all_of(calls_, [&](const Call& call) { return hands_on(call, result); });
  }

  Result<size_t> choice() const {
    if (!selector_) return 0;
    DEPUTY_REQUIRE(input(0).shape.elements() == 1, "its first input has shape {}, but must have one element",
                   input(0).shape);
    if (selector_ == ElementType::boolean) return bytes_of(0)[0] != std::byte{0} ? 0 : 1;
    return std::min<size_t>(*reinterpret_cast<const uint32_t*>(bytes_of(0).data()), calls_.size() - 1);
  }

  std::optional<ElementType> selector_;
  std::vector<bool> is_valid_;                  // by branch, for the shapes of this plan
  std::vector<std::optional<size_t>> origins_;  // by result: the argument from which it can be made in place
};

class Once final : public Caller {
 public:
  Once(const Site& site, std::span<const int32_t> callees) : Caller(site, callees) {}

  Status check() override {
    DEPUTY_REQUIRE(node_.inputs.empty() && node_.outputs.empty(), "it can have neither inputs nor outputs");
    return check_arguments(calls_[0], {});
  }

  Status infer() override { return calls_[0].prepare(); }

  Status run(Storage&) override {
    uint8_t& done = session_.initialized[calls_[0].index()];
    if (done != 0) return {};
    DEPUTY_TRY(run_call(calls_[0]));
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
    case OpCode::while_: return make_loop(site, callees);
    case OpCode::call_once: return std::make_unique<Once>(site, callees);
    default: return nullptr;
  }
}

}  // namespace deputy
