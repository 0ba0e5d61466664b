// The answers of a broken backend. A comparison that would admit one of them has shown nothing.
#pragma once

#include "deputy/accuracy/bounds.h"

namespace deputy::accuracy {

// Whether zeros would pass for `expected`: either zero bytes, or the tensor's zero point.
bool admits_zeros(const Tensor& tensor, const arrays::Array& expected, const Bound& bound, const Distance& slack = {});

// What the slack admits and the bound alone does not: "zeros", "noise" or "another input's answer"; or else null.
// `other` is that answer, and may be null.
const char* garbage_admitted(const Tensor& tensor, const arrays::Array& expected, const Bound& bound,
                             const Distance& slack, const arrays::Array* other = nullptr);

// Whether all elements are the same, as in the input of a warm-up.
bool is_uniform(const arrays::Array& array);

}  // namespace deputy::accuracy
