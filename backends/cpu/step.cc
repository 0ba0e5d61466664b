#include "deputy/cpu/step.h"

#include <cmath>

namespace deputy::cpu {

Clamp Encoding::clamp(ops::Bounds bounds) const {
  if (format == Format::f32) return {bounds.min, bounds.max};
  const float levels = is_byte(format) ? 0x1p8f : 0x1p16f;
  const float lowest = format == Format::uint8 ? 0 : -levels / 2;
  const auto stored = [&](float real) {
    return std::clamp(std::round(real / scale) + static_cast<float>(zero_point), lowest, lowest + levels - 1);
  };
  return {stored(bounds.min), stored(bounds.max)};
}

void Setup::release(int tensor) const {
  if (std::ranges::count(borrowed, tensor) == 0) partition.release_constant(tensor);
}

int Setup::threads_for(double cycles) const {
  constexpr double kCyclesToPayForAThread = 2500;  // handing work over and back takes about half of this
  return static_cast<int>(std::clamp<double>(cycles / kCyclesToPayForAThread, 1, threads));
}

}  // namespace deputy::cpu
