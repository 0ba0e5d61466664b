// What the runtime asks of a check on a backend's results. The checks themselves are in core/accuracy.
#pragma once

#include "deputy/base/wire.h"
#include "deputy/runtime/plan/trial.h"

namespace deputy {

struct ObservedRun {
  const Step& step;
  const Values& operands;
  const Values& results;
  bool is_suspect = false;  // it has given the same results twice, for different operands
};

struct Fault {
  std::vector<int32_t> nodes;  // several if each is right alone
  std::string message;
  DEPUTY_FIELDS(nodes, message)
};

struct Verification {
  std::vector<Fault> faults;
  Values right;            // in place of the results, if there are faults; without them the step fails
  std::string doubt;       // why the results may be wrong although no fault was found
  bool is_telling = true;  // not if these operands would have let a broken backend pass, as those of a warm-up do
};

class Verifier {
 public:
  virtual ~Verifier() = default;

  // Fails if it cannot tell.
  virtual Result<Verification> check(Trial& trial, const ObservedRun& run) = 0;
};

}  // namespace deputy
