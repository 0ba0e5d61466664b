#include "deputy/data/seeded.h"

namespace deputy::data {

Input seeded_input(const Slot& slot, uint32_t seed) {
  Array array = Array::seeded(slot.tensor->type, slot.shape, seed, static_cast<uint32_t>(slot.index));
  std::string source = is_numeric(array.type) ? format("random values, seed {}", seed) : "zeros";
  return {std::move(array), std::move(source), true};
}

}  // namespace deputy::data
