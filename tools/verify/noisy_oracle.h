// The reference backend with the errors that any backend is allowed put into each node's operands. How far its outputs
// move is how far a right backend's may: that tells rounding that has grown through a graph from a fault.
#pragma once

#include "deputy/sdk/backend.h"
#include "deputy/verify/bounds.h"

namespace deputy::verify {

// How many terms one of a node's float results sums; 1 if it is no sum.
int64_t terms_of(const ops::Operands& node);

inline constexpr int kNoisePatterns = 6;

sdk::BackendDescription noisy_oracle(const Accuracy& accuracy, int pattern);

}  // namespace deputy::verify
