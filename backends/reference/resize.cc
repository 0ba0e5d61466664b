#include "deputy/ops/resize.h"

#include "deputy/reference/image.h"
#include "deputy/reference/kernel.h"
#include "deputy/reference/quantization.h"

namespace deputy::reference {
namespace {

using namespace ops;

// Along one axis, `input` pixels' worth of distance becomes `output` pixels' worth.
struct Stretch {
  Stretch(const Call& call, int axis, bool align_corners)
      : last(call[0].shape[axis] - 1), input(last + 1), output(call.output().shape[axis]) {
    if (align_corners && output > 1) {
      --input;
      --output;
    }
  }

  float ratio() const { return static_cast<float>(input) / static_cast<float>(output); }
  int inside(double position) const { return std::clamp(truncate_to<int>(position), 0, last); }

  int last;  // pixel of the input
  int64_t input;
  int64_t output;
};

// The two input pixels around a position, and their weights.
template <class Weight>
struct Neighbours {
  int low;
  int high;
  Weight low_weight;
  Weight high_weight;
};

template <class T>
struct RealInterpolation {
  static Neighbours<float> neighbours(int o, const Stretch& stretch, bool centred) {
    const float offset = centred ? 0.5f : 0;
    const float position = (static_cast<float>(o) + offset) * stretch.ratio() - offset;
    const int low = stretch.inside(std::floor(position));
    const float fraction = position - static_cast<float>(low);
    return {low, stretch.inside(std::ceil(position)), 1 - fraction, fraction};
  }

  static T result(float sum) {
    if constexpr (std::is_integral_v<T>) return truncate_to<T>(sum + 0.5f);
    return static_cast<T>(sum);
  }
};

// Positions and weights in steps of 1/1024.
template <class T>
struct FixedInterpolation {
  static constexpr int kBits = 10;
  static constexpr int64_t kOne = 1 << kBits;

  static Neighbours<int64_t> neighbours(int o, const Stretch& stretch, bool centred) {
    const int64_t ratio = (kOne * stretch.input + stretch.output / 2) / stretch.output;
    const int64_t position = o * ratio + (centred ? ratio / 2 - kOne / 2 : 0);
    const int64_t clamped = std::clamp<int64_t>(position, 0, stretch.last * kOne);
    const int64_t fraction = clamped % kOne;
    return {static_cast<int>(clamped / kOne), static_cast<int>(ceil_div(clamped, kOne)), kOne - fraction, fraction};
  }

  static T result(int64_t sum) { return static_cast<T>(times_power_of_two(sum, -2 * kBits)); }
};

template <class T, template <class> class Interpolation>
Status bilinear(const ResizeBilinear& op, const Call& call) {
  const Shape& image = call[0].shape;
  const Shape& resized = call.output().shape;
  const Stretch rows(call, 1, op.align_corners);
  const Stretch columns(call, 2, op.align_corners);
  const std::span<const T> input = call.read<T>(0);
  const std::span<T> output = call.write<T>();
  for_each_pixel(resized, [&](int n, int oy, int ox) {
    const auto y = Interpolation<T>::neighbours(oy, rows, op.half_pixel_centers);
    const auto x = Interpolation<T>::neighbours(ox, columns, op.half_pixel_centers);
    for (int c = 0; c < resized[3]; ++c) {
      const auto at = [&](int iy, int ix) { return input[pixel(image, n, iy, ix) + c]; };
      const auto blend = [&](auto one) {  // in the type of `one`
        return one * at(y.low, x.low) * y.low_weight * x.low_weight +
               one * at(y.high, x.low) * y.high_weight * x.low_weight +
               one * at(y.low, x.high) * y.low_weight * x.high_weight +
               one * at(y.high, x.high) * y.high_weight * x.high_weight;
      };
      T& result = output[pixel(resized, n, oy, ox) + c];
      result = Interpolation<T>::result(blend(1));
      if constexpr (std::is_floating_point_v<T>) {
        if (std::isfinite(result)) continue;
        // At an edge a weight can be above 1, and anywhere the rounded weights can add up to more.
        constexpr double kLargest = std::numeric_limits<T>::max();
        const double wide = blend(1.0);
        result = static_cast<T>(std::isfinite(wide) ? std::clamp(wide, -kLargest, kLargest) : wide);
      }
    }
  });
  return {};
}

Status nearest_neighbor(const ResizeNearestNeighbor& op, const Call& call) {
  const auto source = [&](int o, const Stretch& stretch) {
    const float position = (static_cast<float>(o) + (op.half_pixel_centers ? 0.5f : 0)) * stretch.ratio();
    return stretch.inside(op.align_corners ? std::round(position) : position);
  };
  const Shape& image = call[0].shape;
  const Stretch rows(call, 1, op.align_corners);
  const Stretch columns(call, 2, op.align_corners);
  const size_t size = element_size(call[0]);
  const Bytes input = call.read<std::byte>(0);
  std::byte* next = call.write<std::byte>().data();
  for_each_pixel(call.output().shape, [&](int n, int y, int x) {
    const int64_t first = pixel(image, n, source(y, rows), source(x, columns));
    next = std::ranges::copy(input.subspan(first * size, image[3] * size), next).out;
  });
  return {};
}

}  // namespace

Entries resize_kernels() {
  return {
      entry<ResizeBilinear>({
          {takes<float(float)>, bilinear<float, RealInterpolation>},
          {takes<uint8_t(uint8_t)>, bilinear<uint8_t, RealInterpolation>},
          {takes<int8_t(int8_t)>, bilinear<int8_t, FixedInterpolation>},
          {takes<int16_t(int16_t)>, bilinear<int16_t, FixedInterpolation>},
      }),
      entry<ResizeNearestNeighbor>({{takes_whole_bytes, nearest_neighbor}}),
  };
}

}  // namespace deputy::reference
