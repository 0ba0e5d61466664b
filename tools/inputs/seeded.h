#pragma once

#include "deputy/inputs/inputs.h"
#include "deputy/inputs/slot.h"

namespace deputy::inputs {

// As io::Array::seeded() makes it.
Input seeded_input(const Slot& slot, uint32_t seed);

}  // namespace deputy::inputs
