#pragma once

#include "deputy/quantize/distribution.h"
#include "deputy/quantize/specs.h"

namespace deputy::quantize {

// The range that 256 levels should span. Values outside `domain` count as its ends. `automatic` is least squares.
Range choose_range(const Distribution& values, const RangeChoice& choice, const Range& domain = Range::all());

}  // namespace deputy::quantize
