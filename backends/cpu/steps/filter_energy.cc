#include "deputy/cpu/steps/filter_energy.h"

#include <cmath>
#include <numeric>

namespace deputy::cpu {
namespace {

float median_of(std::vector<float>& values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

std::array<float, 9> squares_by_tap(const float* filter, ptrdiff_t depth) {
  std::array<float, 9> taps;
  for (float& tap : taps) {
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (ptrdiff_t k = 0; k < depth; ++k) sum += filter[k] * filter[k];
    tap = sum;
    filter += depth;
  }
  return taps;
}

}  // namespace

Result<FilterEnergy> FilterEnergy::of(BufferPool& memory, const float* filters, const float* bias, int columns,
                                      int depth) {
  FilterEnergy energy{.gains = DEPUTY_TRY(memory.allocate(depth * sizeof(float) + AlignedBuffer::kAlignment))};
  float* const gains = energy.gains.as<float>();
  std::vector<float> weakest, strongest, biases;  // of the filters that are not all zeros
  for (ptrdiff_t column = 0; column < columns; ++column) {
    const float* filter = filters + column * 9 * depth;
    const std::array<float, 9> taps = squares_by_tap(filter, depth);
    const float total = std::accumulate(taps.begin(), taps.end(), 0.f);
    if (!std::isfinite(total)) return FilterEnergy{.has_outlier = true};
    if (total < std::numeric_limits<float>::min()) continue;
    weakest.push_back(std::ranges::min(taps));
    strongest.push_back(std::ranges::max(taps));
    biases.push_back(bias != nullptr && std::isfinite(bias[column]) ? 9 * bias[column] * bias[column] / total : 0);
    const float inverse = 1 / total;
    for (int tap = 0; tap < 9; ++tap, filter += depth) {
#pragma omp simd
      for (int k = 0; k < depth; ++k) gains[k] += filter[k] * filter[k] * inverse;
    }
  }
  if (weakest.empty()) return energy;

  for (int k = 0; k < depth; ++k) gains[k] /= static_cast<float>(weakest.size());
  energy.bias_energy = median_of(biases);
  // Training leaves some filters nearly dead, with any ratio between their taps. Those are held to a usual tap.
  std::vector<float> unordered = weakest;
  const float usual = median_of(unordered);
  for (size_t i = 0; i < weakest.size(); ++i)
    energy.has_outlier |= strongest[i] / kOutlierRatio > std::max(weakest[i], usual);
  return energy;
}

}  // namespace deputy::cpu
