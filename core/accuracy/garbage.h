// The answers of a broken backend. A comparison that would admit one of them has shown nothing.
#pragma once

#include "deputy/accuracy/bounds.h"

namespace deputy::accuracy {

// Whether zeros would pass for `expected`: either zero bytes, or the tensor's zero point.
bool admits_zeros(const Tensor& tensor, const arrays::Array& expected, const Bound& bound, const Distance& slack = {});

// "zeros" or "noise" if the slack admits that and the bound alone does not; or else null.
const char* garbage_admitted(const Tensor& tensor, const arrays::Array& expected, const Bound& bound,
                             const Distance& slack);

// Whether all elements are the same, as in the input of a warm-up.
bool is_uniform(const arrays::Array& array);

}  // namespace deputy::accuracy
