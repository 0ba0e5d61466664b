#pragma once

#include <climits>
#include <map>

#include "deputy/runtime/plan/step.h"

namespace deputy {

// When the steps of a plan touch resource variables, and until when values live in them. A variable whose handle is
// known only at run time may be any other.
class VariableUses {
 public:
  static constexpr int kNever = INT_MAX;

  explicit VariableUses(const ExecutionPlan& plan);

  // The first step after `step` that may touch the variable, or that may change it.
  int next_use(int variable, int step) const { return first_after(&Uses::all, variable, step); }
  int next_write(int variable, int step) const { return first_after(&Uses::writes, variable, step); }

  // The last step that reads a value which may live in the variable.
  int occupied_until(int variable) const;
  void occupy(int variable, int last_read);

 private:
  struct Uses {
    std::vector<int> all;
    std::vector<int> writes;
    int occupied_until = -1;
  };

  // The lists in which a use of the variable is noted, and those that tell of it.
  std::array<Uses*, 2> lists_for(int variable) { return {variable < 0 ? &unknown_ : &known_[variable], &every_}; }
  std::array<const Uses*, 2> lists_about(int variable) const;
  int first_after(std::vector<int> Uses::*list, int variable, int step) const;

  std::map<int, Uses> known_;
  Uses unknown_;
  Uses every_;
};

}  // namespace deputy
