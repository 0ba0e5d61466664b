#include "deputy/quantize/deviation.h"

#include <cmath>

namespace deputy::quantize {

void Deviation::add(std::span<const float> got, std::span<const float> right, const Range& representable) {
  const double margin = representable.width() / 255;  // rounding the zero point moves both ends a little
  for (size_t i = 0; i < right.size(); ++i) {
    const double wanted = right[i];
    if (!std::isfinite(wanted)) continue;
    // Where shapes depend on the data, what is missing counts as 0.
    const double value = i < got.size() ? got[i] : 0;
    const double error = std::isnan(value) ? Range::kEndless : value - wanted;
    ++count;
    clipped += wanted < representable.min - margin || wanted > representable.max + margin ? 1 : 0;
    signal += wanted * wanted;
    noise += error * error;
    error_sum += error;
    largest_error = std::max(largest_error, std::abs(error));
    seen = seen.joined({wanted, wanted});
  }
}

double Deviation::relative_error() const { return noise == 0 ? 0 : std::sqrt(noise / signal); }

double Deviation::snr_db() const { return -20 * std::log10(relative_error()); }

}  // namespace deputy::quantize
