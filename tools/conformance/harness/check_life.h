// Whether the backends stay right however an application uses its interpreters.
#pragma once

#include "deputy/cases/cases.h"
#include "deputy/conformance/harness/check_model.h"

namespace deputy::conformance {

// The sample is held to the oracle as check_model() does. Where `life` changes how one interpreter is used, its results
// are then held to those that the backends gave in plain use. Fails only if the oracle does.
Result<Verdict> check_life(const TestedBackends& tested, const cases::Sample& sample, cases::Life life);

}  // namespace deputy::conformance
