// The reference backend, with noise in each node's operands.
#pragma once

#include "deputy/referee/noise.h"
#include "deputy/sdk/backend.h"

namespace deputy::conformance {

sdk::BackendDescription noisy_oracle(const referee::Accuracy& accuracy, int pattern);

}  // namespace deputy::conformance
