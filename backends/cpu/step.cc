#include "deputy/cpu/step.h"

#include "deputy/sdk/lowering/encoding.h"

namespace deputy::cpu {

Clamp Encoding::clamp(ops::Bounds bounds) const {
  if (format == Format::f32 || format == Format::int32) return {bounds.min, bounds.max};
  using enum ElementType;
  const ElementType type = format == Format::int8 ? int8 : format == Format::uint8 ? uint8 : int16;
  const auto [least, greatest] = sdk::lowering::Encoding{type, scale, zero_point}.stored_bounds(bounds);
  return {static_cast<float>(least), static_cast<float>(greatest)};
}

void Setup::release(int tensor) const {
  if (std::ranges::count(borrowed, tensor) == 0) partition.release_constant(tensor);
}

int Setup::threads_for(double cycles) const {
  constexpr double kCyclesToPayForAThread = 2500;  // handing work over and back takes about half of this
  return static_cast<int>(std::clamp<double>(cycles / kCyclesToPayForAThread, 1, threads));
}

}  // namespace deputy::cpu
