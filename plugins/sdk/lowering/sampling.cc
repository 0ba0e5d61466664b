#include "deputy/sdk/lowering/sampling.h"

#include <algorithm>
#include <cmath>

namespace deputy::sdk::lowering {
namespace {

float step_between_samples(int in, int out, bool align_corners) {
  const int ends = align_corners && out > 1 ? 1 : 0;
  return static_cast<float>(in - ends) / static_cast<float>(out - ends);
}

Sample bilinear_sample(const ops::ResizeBilinear& op, int o, int in, int out) {
  const float step = step_between_samples(in, out, op.align_corners);
  const float at = op.half_pixel_centers ? (static_cast<float>(o) + 0.5f) * step - 0.5f : static_cast<float>(o) * step;
  const float below = std::floor(at);
  return {static_cast<int>(below), static_cast<int>(std::ceil(at)), at - below};
}

// For int8 and int16, TFLite keeps ten bits after the point. On a long axis that moves the samples visibly.
Sample bilinear_sample_fixed(const ops::ResizeBilinear& op, int o, int in, int out) {
  constexpr int64_t kOne = 1024;
  const int ends = op.align_corners && out > 1 ? 1 : 0;
  const int64_t step = (kOne * (in - ends) + (out - ends) / 2) / (out - ends);
  const int64_t at = std::max<int64_t>(o * step + (op.half_pixel_centers ? step / 2 - kOne / 2 : 0), 0);
  return {static_cast<int>(at / kOne), static_cast<int>((at + kOne - 1) / kOne), static_cast<float>(at % kOne) / kOne};
}

Sample nearest_sample(const ops::ResizeNearestNeighbor& op, int o, int in, int out) {
  const float at =
      (static_cast<float>(o) + (op.half_pixel_centers ? 0.5f : 0)) * step_between_samples(in, out, op.align_corners);
  return {.first = static_cast<int>(op.align_corners ? std::round(at) : std::floor(at))};
}

template <class Op>
std::vector<Sample> each_position(Sample (*sample)(const Op&, int, int, int), const Op& op, int in, int out) {
  std::vector<Sample> samples;
  for (int o = 0; o < out; ++o) {
    const auto [first, second, weight] = sample(op, o, in, out);
    samples.push_back({std::clamp(first, 0, in - 1), std::clamp(second, 0, in - 1), weight});
  }
  return samples;
}

}  // namespace

Sampler sampler_for(const ops::ResizeBilinear& op, ElementType type) {
  const bool is_fixed = type == ElementType::int8 || type == ElementType::int16;
  return std::bind_front(each_position<ops::ResizeBilinear>, is_fixed ? bilinear_sample_fixed : bilinear_sample, op);
}

Sampler sampler_for(const ops::ResizeNearestNeighbor& op, ElementType) {
  return std::bind_front(each_position<ops::ResizeNearestNeighbor>, nearest_sample, op);
}

}  // namespace deputy::sdk::lowering
