// WHILE. Each loop value has one buffer, which is bound as the body's input and as its output. The body's layout then
// updates it in place where it can, and a value that the body only hands on is not touched at all.
#include <algorithm>
#include <cstring>

#include "deputy/runtime/execute/caller.h"

namespace deputy {
namespace {

class Loop final : public Caller {
 public:
  Loop(const Site& site, std::span<const int32_t> callees) : Caller(site, callees) {}

  Status check() override {
    DEPUTY_REQUIRE(condition().index() != body().index(), "its condition and its body are the same subgraph");
    DEPUTY_TRY(expect_same_types(overlay_.graph(), node_.inputs, overlay_.graph(), node_.outputs, "output"));
    DEPUTY_TRY(check_arguments(condition(), node_.inputs));
    DEPUTY_TRY(check_arguments(body(), node_.inputs));
    const Graph& test = condition().graph();
    DEPUTY_REQUIRE(test.outputs.size() == 1 && test.tensors[test.outputs[0]].type == ElementType::boolean,
                   "its condition must have one output, of type bool");
    DEPUTY_TRY(check_results(body()));

    const Graph& round = body().graph();
    for (size_t i = 0; i < node_.inputs.size(); ++i) {
      LoopValue& value = values_.emplace_back(
          LoopValue{node_.inputs[i], node_.outputs[i], Memory(session_.budget), Memory(session_.budget)});
      value.is_invariant = round.outputs[i] == round.inputs[i] && !round.tensors[round.inputs[i]].is_variable;
      if (value.is_invariant) value.constant = DEPUTY_TRY(pass_if_constant(i, value.input));
    }
    return {};
  }

  // One value that changes its shape may change that of any other in the next round, unless that is an invariant.
  Status infer() override {
    for (size_t i = 0; i < values_.size(); ++i) {
      for (Call& call : calls_) pass(call, i, values_[i].input);
    }
    DEPUTY_TRY(condition().prepare());
    can_turn_ = DEPUTY_TRY(try_to_prepare(body()));
    keeps_shapes_ = true;
    for (int i = 0; i < std::ssize(values_); ++i) {
      const bool is_fixed = has_fixed_size(input(i)) && (!can_turn_ || body().fixed_shape(i) == input(i).shape);
      keeps_shapes_ = keeps_shapes_ && (values_[i].is_invariant || is_fixed);
    }
    for (int i = 0; i < std::ssize(values_); ++i) {
      if (keeps_shapes_ || values_[i].is_invariant) overlay_.set_shape(values_[i].output, input(i).shape);
    }
    return {};
  }

  void describe(Step& step) const override {
    Caller::describe(step);
    for (const LoopValue& value : values_) {
      if (!is_wanted(value)) {
        std::erase(step.partition.outputs, value.output);
      } else if (value.is_invariant) {
        step.offers.push_back({value.input, value.output, InPlaceOffer::Kind::view});
      } else if (times_passed(value.input) == 1) {
        step.offers.push_back({value.input, value.output, InPlaceOffer::Kind::destructive});
      }
    }
  }

  Status warm_up(Storage&) override {
    if (!keeps_shapes_ || !has_memory()) return {};
    for (LoopValue& value : values_) DEPUTY_TRY(find_home(value));
    pass_values();
    DEPUTY_TRY(condition().bind());
    return can_turn_ ? bind_body() : Status();
  }

  Status run(Storage&) override {
    for (LoopValue& value : values_) {
      DEPUTY_TRY(find_home(value));
      const Bytes first = value.constant ? Bytes() : overlay_.bytes(value.input);
      if (!first.empty() && first.data() != value.bytes.data())
        std::memcpy(value.bytes.data(), first.data(), first.size());
    }
    pass_values();
    for (bool is_first = true; DEPUTY_TRY(holds()); is_first = false) {
      if (is_first || !keeps_shapes_) DEPUTY_TRY(bind_body());
      DEPUTY_TRY(run_call(body()));
      if (!keeps_shapes_) take_resized_values();
    }
    for (const LoopValue& value : values_) {
      if (is_wanted(value))
        DEPUTY_TRY(overlay_.assign(value.output, value.shape, value.constant ? value.constant->bytes : value.bytes));
    }
    return {};
  }

 private:
  struct LoopValue {
    int input;
    int output;
    Memory own;   // where it lives if neither of those tensors can hold it
    Memory next;  // for a result of another shape
    bool is_invariant = false;
    std::optional<KnownValue> constant;

    // During a run.
    Shape shape;
    std::span<std::byte> bytes;
    bool is_being_resized = false;
  };

  Call& condition() { return calls_[0]; }
  Call& body() { return calls_[1]; }

  bool is_wanted(const LoopValue& value) const { return !value.is_invariant || inference_.is_read(value.output); }

  // A constant's memory is not aligned as a kernel's input must be.
  Status find_home(LoopValue& value) {
    const Tensor& first = overlay_.tensor(value.input);
    value.shape = first.shape;
    if (value.constant) return {};
    if (value.is_invariant && !overlay_.is_constant(value.input)) {
      value.bytes = memory_of(value.input);
    } else if (!value.is_invariant && keeps_shapes_) {
      value.bytes = memory_of(value.output);
    } else {
      DEPUTY_TRY(value.own.resize(overlay_.buffer(value.input).size));
      value.bytes = {value.own.data(), value.own.size()};
    }
    return {};
  }

  void pass_values() {
    for (size_t i = 0; i < values_.size(); ++i) {
      for (Call& call : calls_) call.pass(i, values_[i].shape, values_[i].bytes, /*is_padded=*/true);
    }
  }

  Result<bool> holds() {
    DEPUTY_TRY(run_call(condition()));
    const Bytes verdict = condition().result_bytes(0);
    DEPUTY_REQUIRE(verdict.size() == 1, "its condition has shape {}, but must have one element",
                   condition().result_shape(0));
    return verdict[0] != std::byte{0};
  }

  Status bind_body() {
    session_.planning = {};
    DEPUTY_TRY(body().prepare());
    for (int i = 0; i < std::ssize(values_); ++i) {
      LoopValue& value = values_[i];
      if (value.is_invariant) continue;
      value.is_being_resized = !has_fixed_size(input(i)) || body().fixed_shape(i) != value.shape;
      DEPUTY_REQUIRE(!value.is_being_resized || !keeps_shapes_,
                     "value {} changed its shape, which was inferred ahead of time", i);
      value.is_being_resized ? body().receive(i, value.next) : body().receive(i, value.bytes, /*is_state=*/false);
    }
    return body().bind();
  }

  void take_resized_values() {
    for (size_t i = 0; i < values_.size(); ++i) {
      LoopValue& value = values_[i];
      if (!value.is_being_resized) continue;
      std::swap(value.own, value.next);
      value.shape = body().result_shape(i);
      value.bytes = {value.own.data(), value.own.size()};
    }
    pass_values();
  }

  std::vector<LoopValue> values_;
  bool can_turn_ = false;
  bool keeps_shapes_ = false;
};

}  // namespace

std::unique_ptr<Intrinsic> make_loop(const Intrinsic::Site& site, std::span<const int32_t> callees) {
  return std::make_unique<Loop>(site, callees);
}

}  // namespace deputy
