#pragma once

#include "deputy/runtime/plan/trial.h"

namespace deputy {

struct Fault {
  std::vector<int32_t> nodes;  // several if each is right alone
  std::string message;
};

struct Verification {
  std::vector<Fault> faults;
  Values right;  // in place of the results, if there are faults
};

// What the option `verify` asks of the runtime; core/accuracy has the one that there is.
class Verifier {
 public:
  virtual ~Verifier() = default;

  // Fails if it cannot tell.
  virtual Result<Verification> check(Trial& trial, const Partition& partition, const Values& operands,
                                     const Values& results) const = 0;
};

}  // namespace deputy
