#include "deputy/cpu/steps/filter_energy.h"

#include <cmath>
#include <numeric>

namespace deputy::cpu {
namespace {

// A filter ignores a channel if its share is this much of the usual one: its weights are then 256 times smaller.
constexpr double kIgnoredShare = 1 / (kOutlierRatio * kOutlierRatio);

double median_of(std::vector<double>& values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

// Returns a filter's sum of squares for each tap, and writes that for each channel. No square underflows in double.
std::array<double, 9> sum_squares(const float* filter, std::span<double> channels) {
  std::ranges::fill(channels, 0);
  std::array<double, 9> taps;
  for (double& tap : taps) {
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t k = 0; k < channels.size(); ++k) {
      const double square = double{filter[k]} * filter[k];
      sum += square;
      channels[k] += square;
    }
    tap = sum;
    filter += channels.size();
  }
  return taps;
}

Result<AlignedBuffer> gains_from(BufferPool& memory, std::span<const double> shares) {
  AlignedBuffer gains = DEPUTY_TRY(memory.allocate(shares.size() * sizeof(float) + AlignedBuffer::kAlignment));
  std::ranges::transform(shares, gains.as<float>(), [](double share) { return static_cast<float>(share); });
  return gains;
}

}  // namespace

Result<FilterEnergy> FilterEnergy::of(BufferPool& memory, const float* filters, const float* bias, int columns,
                                      int depth) {
  constexpr double kLargestFloat = std::numeric_limits<float>::max();
  std::vector<double> channels(depth), shares(depth), least_shares(depth, 1);
  std::vector<double> weakest_taps;  // of the filters that are not all zeros
  double largest_outlier = 0, least_bias = kLargestFloat;
  for (ptrdiff_t column = 0; column < columns; ++column) {
    const std::array<double, 9> taps = sum_squares(filters + column * 9 * depth, channels);
    const double total = std::accumulate(taps.begin(), taps.end(), 0.0);
    if (std::isnan(total) || total > kLargestFloat) return FilterEnergy{.has_outlier = true};
    if (total == 0) continue;
    for (int k = 0; k < depth; ++k) {
      const double share = channels[k] * (1 / total);
      shares[k] += share;
      least_shares[k] = std::min(least_shares[k], share);
    }
    least_bias = std::min(least_bias, bias != nullptr ? 9.0 * bias[column] * bias[column] / total : 0);

    const auto [weakest, strongest] = std::ranges::minmax(taps);
    const double channel = std::ranges::max(channels);
    weakest_taps.push_back(weakest);
    if (strongest / kOutlierRatio > weakest) largest_outlier = std::max(largest_outlier, strongest);
    if (channel / kOutlierRatio > total - channel) largest_outlier = std::max(largest_outlier, channel);
  }

  for (double& share : shares) share /= std::max(static_cast<double>(weakest_taps.size()), 1.0);
  // Training leaves some filters nearly dead, with any ratio among their weights, so an outlier must also be large.
  FilterEnergy energy{.gains = DEPUTY_TRY(gains_from(memory, shares)),
                      .bias_energy = static_cast<float>(least_bias),
                      .has_outlier = largest_outlier > 0 && largest_outlier / kOutlierRatio > median_of(weakest_taps)};

  int ignored = 0;
  for (int k = 0; k < depth; ++k) {
    if (least_shares[k] >= kIgnoredShare * shares[k]) continue;
    shares[k] = 0;
    ++ignored;
  }
  if (ignored > 0 && ignored <= depth / 2) energy.common_gains = DEPUTY_TRY(gains_from(memory, shares));
  return energy;
}

}  // namespace deputy::cpu
