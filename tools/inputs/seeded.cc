#include "deputy/inputs/seeded.h"

namespace deputy::inputs {

Input seeded_input(const Slot& slot, uint32_t seed) {
  io::Array array = io::Array::seeded(slot.tensor->type, slot.shape, seed, static_cast<uint32_t>(slot.index));
  std::string source = io::is_numeric(array.type) ? format("random values, seed {}", seed) : "zeros";
  return {std::move(array), std::move(source), true};
}

}  // namespace deputy::inputs
