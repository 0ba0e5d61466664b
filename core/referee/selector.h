// `auto`: holds a contest for each subgraph and set of shapes, and remembers the outcome on disk.
#pragma once

#include "deputy/referee/contest.h"
#include "deputy/runtime/plan/autotuner.h"

namespace deputy::referee {

// `circumstances` are all that a time depends on beside the graph. `cache` is a folder, "auto" or "off".
std::shared_ptr<const Autotuner> make_selector(Field field, std::string circumstances, const std::string& cache);

}  // namespace deputy::referee
