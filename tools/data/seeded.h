#pragma once

#include "deputy/data/inputs.h"
#include "deputy/data/slot.h"

namespace deputy::data {

// As Array::seeded() makes it.
Input seeded_input(const Slot& slot, uint32_t seed);

}  // namespace deputy::data
