#include "deputy/runtime/storage/variable_uses.h"

#include <algorithm>

namespace deputy {

VariableUses::VariableUses(const ExecutionPlan& plan) {
  for (int s = 0; s < std::ssize(plan.steps); ++s) {
    const VariableAccess& access = plan.steps[s]->access;
    if (access.kind == VariableAccess::Kind::none) continue;
    for (Uses* uses : lists_for(access.variable)) {
      uses->all.push_back(s);
      if (access.kind != VariableAccess::Kind::read) uses->writes.push_back(s);
    }
  }
}

std::array<const VariableUses::Uses*, 2> VariableUses::lists_about(int variable) const {
  return {variable < 0 ? &every_ : &known_.at(variable), &unknown_};
}

int VariableUses::first_after(std::vector<int> Uses::*list, int variable, int step) const {
  int first = kNever;
  for (const Uses* uses : lists_about(variable)) {
    const auto later = std::ranges::upper_bound(uses->*list, step);
    if (later != (uses->*list).end()) first = std::min(first, *later);
  }
  return first;
}

int VariableUses::occupied_until(int variable) const {
  const auto [own, unknown] = lists_about(variable);
  return std::max(own->occupied_until, unknown->occupied_until);
}

void VariableUses::occupy(int variable, int last_read) {
  for (Uses* uses : lists_for(variable)) uses->occupied_until = std::max(uses->occupied_until, last_read);
}

}  // namespace deputy
