#include "deputy/runtime/supervise/late_steps.h"

#include <algorithm>

namespace deputy {
namespace {

// Compiling takes some microseconds, in which even a plain kernel gets through this many elements.
constexpr int64_t kFewestElements = 1024;

}  // namespace

LateSteps::LateSteps(Session& session, Planner& planner, const Step& planned)
    : session_(session),
      planner_(planner),
      planned_(planned),
      operands_(planned.partition.inputs),
      last_declined_(planned.declined[0]) {
  operands_.insert(operands_.end(), planned.partition.outputs.begin(), planned.partition.outputs.end());
  const std::vector<Backend*> all = session.backends();
  for (size_t i = 0; i < planned.declined[0].size(); ++i) {
    if (!compiles_late(*all[i])) continue;
    backends_.push_back(all[i]);
    places_.push_back(i);
    if (const std::string* reason = planner.denial(*all[i], planned.partition.nodes[0])) deny(*all[i], *reason);
  }
}

bool LateSteps::matches(const Variant& variant) const {
  const auto shape_of = [&](int tensor) -> const Shape& { return planner_.overlay().tensor(tensor).shape; };
  return std::ranges::equal(variant.shapes, operands_, {}, {}, shape_of);
}

LateSteps::Variant& LateSteps::current() {
  variants_.remove_if([](const Variant& old) { return old.step.program && old.step.program->is_inherited(); });
  const auto found = std::ranges::find_if(variants_, [&](const Variant& variant) { return matches(variant); });
  if (found != variants_.end()) {
    variants_.splice(variants_.begin(), variants_, found);
    return variants_.front();
  }
  while (!variants_.empty() && std::ssize(variants_) >= session_.setup.limits.plans) variants_.pop_back();
  Variant& variant = variants_.emplace_front(Variant{.scratch = Memory(session_.budget)});
  for (const int tensor : operands_) variant.shapes.push_back(planner_.overlay().tensor(tensor).shape);
  variant.step = plan_now(variant);
  return variant;
}

Step LateSteps::plan_now(Variant& variant) {
  const int node = planned_.partition.nodes[0];
  const auto is_large = [](const Shape& shape) { return shape.elements() >= kFewestElements; };
  Result<Placed> placed = std::ranges::any_of(variant.shapes, is_large)
                              ? planner_.plan_late(node, backends_, denied_)
                              : Error("it is too small to be compiled at run time");
  if (placed.ok()) {
    if (const Status status = variant.scratch.resize(placed->steps[0].scratch_size()); !status.ok())
      placed = status.error();
  }

  const bool is_taken = placed.ok() && placed->left.empty();
  std::vector<Refusal> declined = planned_.declined[0];
  if (is_taken) declined.resize(places_[placed->steps[0].declined[0].size()]);
  for (size_t i = 0; i < places_.size() && places_[i] < declined.size(); ++i) {
    const auto denial = denied_.find(backends_[i]);
    declined[places_[i]].reason = denial != denied_.end() ? denial->second.at(node)
                                  : !placed.ok()          ? placed.error().message()
                                  : is_taken              ? placed->steps[0].declined[0][i].reason
                                                          : placed->left.at(node)[i].reason;
  }
  if (!is_taken) return stand_in(std::move(declined));
  Step step = std::move(placed->steps[0]);
  step.declined = {std::move(declined)};
  step.is_dynamic = true;
  return step;
}

Step LateSteps::stand_in(std::vector<Refusal> declined) const {
  return {
      .partition = planned_.partition, .name = planned_.name, .declined = {std::move(declined)}, .is_dynamic = true};
}

bool LateSteps::has_moved() {
  if (last_declined_ == latest().declined[0]) return false;
  last_declined_ = latest().declined[0];
  return true;
}

void LateSteps::deny(const Backend& backend, const std::string& reason) {
  denied_[&backend][planned_.partition.nodes[0]] = reason;
  for (Variant& variant : variants_) {
    if (variant.step.backend != &backend) continue;
    // It stays for the report, but matches no shapes any more.
    std::vector<Refusal> declined = planned_.declined[0];
    declined[variant.step.declined[0].size()].reason = reason;
    variant.shapes.clear();
    variant.step = stand_in(std::move(declined));
  }
}

}  // namespace deputy
