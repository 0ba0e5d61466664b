#pragma once

#include "deputy/quantize/distribution.h"
#include "deputy/quantize/specs.h"

namespace deputy::quantize {

// Returns the range that 256 levels should span. Values outside `domain` are clamped to it first. The method
// `automatic` minimizes the squared error.
Range choose_range(const Distribution& values, const RangeChoice& choice, const Range& domain = Range::all());

}  // namespace deputy::quantize
