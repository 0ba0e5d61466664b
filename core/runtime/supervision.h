// Those who judge backends for the runtime, by trying them in a rehearsal. core/referee has one of each.
#pragma once

#include "deputy/runtime/rehearsal.h"

namespace deputy {

struct Fault {
  std::vector<int32_t> nodes;  // several if each is right alone
  std::string message;
};

struct Ruling {
  std::vector<Fault> faults;
  Values right;  // in place of the results, if there are faults
};

class Verifier {
 public:
  virtual ~Verifier() = default;

  // Fails if it cannot tell.
  virtual Result<Ruling> check(Rehearsal& rehearsal, const Partition& partition, const Values& operands,
                               const Values& results) const = 0;
};

class Selector {
 public:
  virtual ~Selector() = default;

  // Divides `nodes` among the contestants, by withholding from each those that it has not won.
  virtual Withheld choose(Rehearsal& rehearsal, std::span<const int32_t> nodes, Measurements& evidence) const = 0;
};

}  // namespace deputy
