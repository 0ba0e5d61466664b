// Slices, concatenations and reshapes whose shapes are known only at run time. In a loop that builds a list they differ
// in every round, and compiling for each would cost more than the copy. These kernels read the shapes as they run.
#pragma once

#include "deputy/sdk/sequence.h"

namespace deputy::cpu {

// The error is the reason to decline the node.
Result<sdk::Kernel> lower_dynamic(const sdk::NodeView& node);

}  // namespace deputy::cpu
