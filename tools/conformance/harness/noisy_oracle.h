// The reference backend, with noise in each node's operands.
#pragma once

#include "deputy/accuracy/noise.h"
#include "deputy/sdk/backend.h"

namespace deputy::conformance {

sdk::BackendDescription noisy_oracle(const accuracy::Accuracy& accuracy, int pattern);

}  // namespace deputy::conformance
