#include "deputy/data/resample.h"

#include <algorithm>
#include <cmath>

namespace deputy::data {
namespace {

// Along one axis of [outer, size, inner] values: `count` samples, `step` apart, around the middle.
template <class T>
std::vector<float> resample_axis(const std::vector<T>& source, size_t outer, int size, size_t inner, int count,
                                 double step) {
  std::vector<float> target(outer * count * inner);
  const double radius = std::max(step, 1.0);
  for (int sample = 0; sample < count; ++sample) {
    const double centre = size / 2.0 + (sample + 0.5 - count / 2.0) * step - 0.5;
    const int first = std::max(0, static_cast<int>(std::ceil(centre - radius)));
    const int last = std::min(size - 1, static_cast<int>(std::floor(centre + radius)));
    std::vector<double> weights;
    double total = 0;
    for (int at = first; at <= last; ++at) total += weights.emplace_back(1 - std::abs(at - centre) / radius);

    for (size_t line = 0; line < outer; ++line) {
      for (size_t i = 0; i < inner; ++i) {
        double sum = 0;
        for (int at = first; at <= last; ++at) sum += weights[at - first] * source[(line * size + at) * inner + i];
        target[(line * count + sample) * inner + i] = static_cast<float>(sum / total);
      }
    }
  }
  return target;
}

}  // namespace

std::vector<float> resample(const Image& image, int width, int height, Fit fit) {
  double step_x = static_cast<double>(image.width) / width;
  double step_y = static_cast<double>(image.height) / height;
  if (fit == Fit::crop) step_x = step_y = std::min(step_x, step_y);
  const std::vector<float> rows = resample_axis(image.pixels, image.height, image.width, image.channels, width, step_x);
  return resample_axis(rows, 1, image.height, static_cast<size_t>(width) * image.channels, height, step_y);
}

}  // namespace deputy::data
