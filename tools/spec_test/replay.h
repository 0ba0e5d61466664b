#pragma once

#include "deputy/drivers/spec.h"

namespace deputy::drivers {

struct Replay {
  int invocations = 0;
  int failed = 0;  // of those
  Verdict verdict;
  std::vector<std::string> unchecked;  // outputs whose values the spec never looks at
};

// Loads the spec's model and takes its steps, going on after a difference. A spec that expects nothing is an error.
Result<Replay> replay(Driver& driver, const Spec& spec, const Tolerance& tolerance = {});

}  // namespace deputy::drivers
