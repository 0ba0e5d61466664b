// An output depends only on the inputs that its formula reads.
#pragma once

#include "deputy/cases/cases.h"
#include "deputy/testing/support.h"

namespace deputy::test {

// A model with inputs for one invoke.
struct Probe {
  std::string name;
  std::shared_ptr<const Model> model;
  Arrays inputs;
};

// Those of the small conformance cases that compute in float32 and whose names start with `prefix`.
std::vector<Probe> float_cases(std::string_view prefix = "");

// Layers that are large enough for the fast paths, which those cases are too small to reach.
std::vector<Probe> large_layers();

// Plants a NaN, infinities and huge values at each of `places` seeded places among the float inputs. The outputs that
// none of these changes in the reference must stay right on each of the backends. Returns how many it compared.
int64_t expect_local(const Probe& probe, std::span<const std::string> backends, int places);

}  // namespace deputy::test
