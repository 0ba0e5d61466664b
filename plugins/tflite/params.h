// A node's attributes as the struct of builtin_op_data.h that TFLite gives its kernels, and back.
#pragma once

#include "deputy/tflite/structs.h"

namespace deputy::tflite {

// Null for an operator without such a struct, or with a list that does not fit it. May point into `node`.
Owned<void> params_of(const Node& node);

// Leaves in `params` what TFLite's own kernel does by the time that a delegate sees them, given the rank of the node's
// first input. Only that of PACK writes there: it counts a negative axis from the front.
void settle_params(const Node& node, int rank, void* params);

// Reads only the members that the operator's version has, since an older host's struct ends before the others.
Attributes attributes_of(OpCode code, int version, const void* params);

// Whether a member that attributes_of() leaves out may be set, as in a file with too low a version. `params` came from
// malloc(). In an older host's struct what lies there is junk, so this is a doubt and no more.
bool may_exceed_version(OpCode code, int version, const void* params);

}  // namespace deputy::tflite
