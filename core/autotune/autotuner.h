// `auto`: times the candidates on each subgraph and set of shapes, and remembers the outcome on disk.
#pragma once

#include "deputy/autotune/search.h"
#include "deputy/runtime/plan/autotuner.h"

namespace deputy::autotune {

// `conditions` are all that a time depends on beside the graph. `cache` is a folder, "auto" or "off".
std::shared_ptr<const Autotuner> make_autotuner(SearchSpace space, std::string conditions, const std::string& cache);

}  // namespace deputy::autotune
