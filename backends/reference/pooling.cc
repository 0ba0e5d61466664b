#include "deputy/ops/pooling.h"

#include <utility>

#include "deputy/reference/image.h"
#include "deputy/reference/kernel.h"
#include "deputy/reference/quantization.h"

namespace deputy::reference {
namespace {

template <class T>
struct Average {
  void add(T value) { sum += value; }

  T result(int count) const {
    const double mean = sum / count;
    return static_cast<T>(std::is_integral_v<T> ? std::round(mean) : mean);
  }

  double sum = 0;  // exact for integers
};

template <class T>
struct Peak {
  void add(T value) { largest = std::max(largest, value); }
  T result(int /*count*/) const { return largest; }

  T largest = std::numeric_limits<T>::lowest();
};

template <class T>
struct RootMeanSquare {
  void add(T value) { sum += double{value} * value; }
  T result(int count) const { return static_cast<T>(std::sqrt(sum / count)); }

  double sum = 0;
};

template <class Op, class T, template <class> class Summary>
Status pool(const Op& op, const Call& call) {
  const ops::Window window = DEPUTY_TRY(op.window(call));
  const Shape& image = call[0].shape;
  const Shape& pooled = call.output().shape;
  const std::span<const T> input = call.read<T>(0);
  const std::span<T> output = call.write<T>();
  for_each_pixel(pooled, [&](int n, int y, int x) {
    const Taps taps(window, y, x);
    for (int c = 0; c < pooled[3]; ++c) {
      Summary<T> summary;
      taps.for_each([&](int iy, int ix, int, int) { summary.add(input[pixel(image, n, iy, ix) + c]); });
      output[pixel(pooled, n, y, x) + c] = summary.result(taps.count());
    }
  });
  if constexpr (std::is_integral_v<T>) {
    if (op.activation == ops::Activation::none) return {};
    const QuantizedOutput<T> result(call.output(), op.activation);
    for (T& value : output) value = result.clamp(value);
  } else {
    for (T& value : output) value = activate(value, op.activation);
  }
  return {};
}

template <class Op, template <class> class Summary>
Entry pool_entry() {
  return entry<Op>({
      {takes<float(float)>, pool<Op, float, Summary>},
      {takes<int8_t(int8_t)>, pool<Op, int8_t, Summary>},
      {takes<uint8_t(uint8_t)>, pool<Op, uint8_t, Summary>},
      {takes<int16_t(int16_t)>, pool<Op, int16_t, Summary>},
  });
}

Status max_pool_with_argmax(const ops::MaxPoolWithArgmax& op, const Call& call) {
  const ops::Window window = DEPUTY_TRY(op.pool.window(call));
  const Shape& image = call[0].shape;
  const Shape& pooled = call.output().shape;
  const int channels = pooled[3];
  const std::span<const float> input = call.read<float>(0);
  const std::span<float> maxima = call.write<float>(0);
  const std::span<float> taps = call.write<float>(1);
  for_each_pixel(pooled, [&](int n, int y, int x) {
    float* largest = &maxima[pixel(pooled, n, y, x)];
    float* largest_tap = &taps[pixel(pooled, n, y, x)];
    std::fill_n(largest, channels, std::numeric_limits<float>::lowest());
    bool is_first = true;
    Taps(window, y, x).for_each([&](int iy, int ix, int ty, int tx) {
      const float* values = &input[pixel(image, n, iy, ix)];
      const float tap = static_cast<float>(int64_t{ty} * window.x.taps + tx) + op.kTapMargin;
      if (std::exchange(is_first, false)) std::fill_n(largest_tap, channels, tap);
#pragma omp simd
      for (int c = 0; c < channels; ++c) {
        const float best = largest[c];
        const float best_tap = largest_tap[c];
        largest_tap[c] = std::isgreater(values[c], best) ? tap : best_tap;
        largest[c] = std::max(best, values[c]);
      }
    });
  });
  if (op.pool.activation == ops::Activation::none) return {};
  for (float& value : maxima) value = activate(value, op.pool.activation);
  return {};
}

Status max_unpool(const ops::MaxUnpool& op, const Call& call) {
  const ops::Window window = DEPUTY_TRY(op.window(call));
  const Shape& pooled = call[0].shape;
  const Shape& image = call.output().shape;
  const std::span<const float> values = call.read<float>(0);
  const std::span<const float> taps = call.read<float>(1);
  const std::span<float> output = call.write<float>();
  const int width = window.x.taps;
  const double tap_count = 1.0 * window.y.taps * width;
  for (const float tap : taps) {
    DEPUTY_REQUIRE(tap >= 0 && tap < tap_count, "tap {} is outside a window of {} by {}", tap, window.y.taps, width);
  }
  std::ranges::fill(output, 0);
  for_each_pixel(pooled, [&](int n, int y, int x) {
    const int64_t first = pixel(pooled, n, y, x);
    for (int c = 0; c < pooled[3]; ++c) {
      const auto tap = static_cast<int>(taps[first + c]);
      const int oy = window.y.at(y, tap / width);
      const int ox = window.x.at(x, tap % width);
      if (window.y.inside(oy) && window.x.inside(ox)) output[pixel(image, n, oy, ox) + c] = values[first + c];
    }
  });
  return {};
}

}  // namespace

Entries pooling_kernels() {
  return {
      pool_entry<ops::AveragePool2D, Average>(),
      pool_entry<ops::MaxPool2D, Peak>(),
      entry<ops::L2Pool2D>({{takes<float(float)>, pool<ops::L2Pool2D, float, RootMeanSquare>}}),
      entry<ops::MaxPoolWithArgmax>({{takes<float(float)>, max_pool_with_argmax}}),
      entry<ops::MaxUnpool>({{takes<float(float, float)>, max_unpool}}),
  };
}

}  // namespace deputy::reference
