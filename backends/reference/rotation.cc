#include "deputy/ops/rotation.h"

#include <cmath>

#include "deputy/reference/kernel.h"

namespace deputy::reference {
namespace {

using namespace ops;

// The fast Walsh-Hadamard transform: each pass turns pairs into their sum and difference. Values whose sums could
// overflow are first divided by the size, which is a power of two and so changes no digit.
void rotate_block(std::span<const float> input, std::span<float> values) {
  const auto size = static_cast<float>(values.size());
  const float shrink = std::ranges::any_of(input, [&](float x) { return std::isinf(x * size); }) ? size : 1;
  std::ranges::transform(input, values.begin(), [&](float x) { return x / shrink; });
  for (size_t gap = 1; gap < values.size(); gap *= 2) {
    for (size_t i = 0; i < values.size(); ++i) {
      if ((i & gap) != 0) continue;
      const float other = values[i + gap];
      values[i + gap] = values[i] - other;
      values[i] += other;
    }
  }
  const float norm = std::sqrt(size) / shrink;
  for (float& value : values) value /= norm;
}

Status rotate(const HadamardRotation& op, const Call& call) {
  const std::span<const float> input = call.read<float>(0);
  const size_t size = op.size;
  for (size_t first = 0; first < input.size(); first += size)
    rotate_block(input.subspan(first, size), call.write<float>().subspan(first, size));
  return {};
}

}  // namespace

Entries rotation_kernels() { return {entry<HadamardRotation>({{takes<float(float)>, rotate}})}; }

}  // namespace deputy::reference
