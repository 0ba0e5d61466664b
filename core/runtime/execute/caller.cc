#include "deputy/runtime/execute/caller.h"

#include <algorithm>

#include "deputy/runtime/plan/inlining.h"

namespace deputy {

Caller::Caller(const Site& site, std::span<const int32_t> callees) : Intrinsic(site), constants_(site.constants) {
  for (const int tensor : node_.inputs) ++times_passed_[tensor];
  for (const int callee : callees) calls_.emplace_back(session_.subgraph(callee));
}

void Caller::describe(Step& step) const {
  for (const auto& [tensor, times] : passed_as_constant_) {
    if (times_passed(tensor) == times) step.released.push_back(tensor);
  }
  if (std::ranges::any_of(calls_, [&](const Call& call) { return session_.uses_variables(call.index()); }))
    step.access.kind = VariableAccess::Kind::any;
}

Status Caller::expect_same_types(const Graph& from, Tensors given, const Graph& to, Tensors taken,
                                 std::string_view what) {
  DEPUTY_REQUIRE(given.size() == taken.size(), "there {} {} for {}", given.size() == 1 ? "is" : "are",
                 count_of(given.size(), "value"), count_of(taken.size(), what));
  for (size_t i = 0; i < given.size(); ++i) {
    const ElementType type = from.tensors[given[i]].type;
    DEPUTY_REQUIRE(type == to.tensors[taken[i]].type, "{} {} is {}, but its value is {}", what, i,
                   to.tensors[taken[i]].type, type);
  }
  return {};
}

Status Caller::check_arguments(const Call& call, Tensors arguments) const {
  const std::vector<int32_t>& inputs = call.graph().inputs;
  if (std::set(inputs.begin(), inputs.end()).size() < inputs.size())
    return call.within(Error("one tensor is two of its inputs"));
  return call.within(expect_same_types(overlay_.graph(), arguments, call.graph(), inputs, "input"));
}

Status Caller::check_results(const Call& call) const {
  return call.within(expect_same_types(call.graph(), call.graph().outputs, overlay_.graph(), node_.outputs, "output"));
}

Result<std::optional<KnownValue>> Caller::pass_if_constant(size_t argument, int tensor) {
  const auto can_take_it = [&](const Call& call) {
    const Tensor& input = call.graph().tensors[call.graph().inputs[argument]];
    return session_.takes_constants(call.index()) && !input.is_variable && !input.sparsity &&
           bit_width(input.type) > 0 && means_the_same(overlay_.tensor(tensor), input);
  };
  if (!overlay_.is_constant(tensor) || !std::ranges::all_of(calls_, can_take_it)) return std::optional<KnownValue>();
  const KnownValue value = DEPUTY_TRY(constants_.share(tensor));
  for (Call& call : calls_) call.pass_constant(argument, value);
  ++passed_as_constant_[tensor];
  return std::optional(value);
}

Result<bool> Caller::try_to_prepare(Call& call) const {
  const Status status = call.prepare();
  if (status.ok()) return true;
  if (status.error().code() != ErrorCode::failed || !session_.check_planned_nodes().ok()) return status.error();
  return false;
}

Status Caller::run_call(Call& call) const {
  session_.planning = {};  // a loop may plan for as long as it runs, since it can be cancelled
  return call.run();
}

bool Caller::has_memory() const {
  const auto has_it = [&](int tensor) {
    return overlay_.is_constant(tensor) || !inference_.is_read(tensor) || overlay_.buffer(tensor).data != nullptr;
  };
  return std::ranges::all_of(node_.inputs, has_it) && std::ranges::all_of(node_.outputs, has_it);
}

}  // namespace deputy
