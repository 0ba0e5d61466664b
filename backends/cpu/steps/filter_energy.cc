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

// Returns a filter's sum of squares for each tap, and writes that for each channel.
std::array<float, 9> sum_squares(const float* filter, std::span<float> channels) {
  std::ranges::fill(channels, 0);
  std::array<float, 9> taps;
  for (float& tap : taps) {
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t k = 0; k < channels.size(); ++k) {
      sum += filter[k] * filter[k];
      channels[k] += filter[k] * filter[k];
    }
    tap = sum;
    filter += channels.size();
  }
  return taps;
}

}  // namespace

Result<FilterEnergy> FilterEnergy::of(BufferPool& memory, const float* filters, const float* bias, int columns,
                                      int depth) {
  FilterEnergy energy{.gains = DEPUTY_TRY(memory.allocate(depth * sizeof(float) + AlignedBuffer::kAlignment))};
  const std::span gains(energy.gains.as<float>(), depth);
  std::vector<float> channels(depth);
  std::vector<float> weakest_taps, biases;  // of the filters that are not all zeros
  float largest_outlier = 0;
  for (ptrdiff_t column = 0; column < columns; ++column) {
    const std::array<float, 9> taps = sum_squares(filters + column * 9 * depth, channels);
    const float total = std::accumulate(taps.begin(), taps.end(), 0.f);
    if (!std::isfinite(total)) return FilterEnergy{.has_outlier = true};
    if (total < std::numeric_limits<float>::min()) continue;
    for (int k = 0; k < depth; ++k) gains[k] += channels[k] / total;
    biases.push_back(bias != nullptr && std::isfinite(bias[column]) ? 9 * bias[column] * bias[column] / total : 0);

    const auto [weakest, strongest] = std::ranges::minmax(taps);
    const float channel = std::ranges::max(channels);
    weakest_taps.push_back(weakest);
    if (strongest / kOutlierRatio > weakest) largest_outlier = std::max(largest_outlier, strongest);
    if (channel / kOutlierRatio > total - channel) largest_outlier = std::max(largest_outlier, channel);
  }
  if (biases.empty()) return energy;

  for (float& gain : gains) gain /= static_cast<float>(biases.size());
  energy.bias_energy = median_of(biases);
  // Training leaves some filters nearly dead, with any ratio among their weights, so an outlier must also be large.
  energy.has_outlier = largest_outlier / kOutlierRatio > median_of(weakest_taps);
  return energy;
}

}  // namespace deputy::cpu
