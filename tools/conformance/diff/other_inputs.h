#pragma once

#include "deputy/conformance/harness/tested_backends.h"

namespace deputy::conformance {

// Inputs for a second invoke, to which the model gives another answer, so that a backend which repeats itself shows.
// If none are found, these are the first ones again.
Arrays other_inputs(const Registry& registry, const std::shared_ptr<const Model>& model, const Signature* signature,
                    const Arrays& inputs);

}  // namespace deputy::conformance
