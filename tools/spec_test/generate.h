#pragma once

#include "deputy/drivers/spec.h"

namespace deputy::drivers {

// Invokes the driver's model on seeded inputs of its current shapes, and expects what comes out. The inputs depend only
// on the seed and on their names, types and shapes. The spec names no model.
Result<Spec> generate_spec(Driver& driver, int invocations, uint32_t seed = 0);

}  // namespace deputy::drivers
