#include "deputy/cpu/steps/svdf.h"

#include <cmath>
#include <cstring>

namespace deputy::cpu {
namespace {

// From here on, a factor takes a sum that has saturated to 512 or more, so the true sum would give the same byte.
constexpr int kSaturatingExponent = -21;

}  // namespace

Svdf::Svdf(Spec spec, Value* out)
    : Step({spec.input, spec.time_weights, spec.bias, spec.state}, out), spec_(std::move(spec)) {
  std::erase(inputs, nullptr);
}

Status Svdf::prepare(const Setup& setup) {
  DEPUTY_TRY(spec_.feature_weights.pack(setup));
  kernel_ = setup.kernels.row_dots(spec_.format);
  at_ = {.sums = scratch_.add(spec_.filters * sizeof(float)),
         .features = scratch_.add(spec_.filters * sizeof(int16_t)),
         .staging = scratch_.add(spec_.feature_weights.staging_size(1))};
  return {};
}

// One move shifts the history of all filters by a step. The values that cross into the previous filter are then
// overwritten by the new features.
template <class T>
T* Svdf::remember(int batch, const std::byte* features) const {
  const ptrdiff_t filters = spec_.filters;
  const ptrdiff_t memory = spec_.memory;
  T* state = spec_.state->as<T>() + batch * filters * memory;
  std::memmove(state, state + 1, (filters * memory - 1) * sizeof(T));
  for (ptrdiff_t f = 0; f < filters; ++f) state[(f + 1) * memory - 1] = reinterpret_cast<const T*>(features)[f];
  return state;
}

// For a unit whose sum does not fit in 32 bits.
int8_t Svdf::wide_result(const int16_t* state, ptrdiff_t unit) const {
  const ptrdiff_t length = ptrdiff_t{spec_.filters / spec_.units} * spec_.memory;
  int64_t sum = spec_.bias != nullptr ? spec_.bias->as<int32_t>()[unit] : 0;
  for (ptrdiff_t i = unit * length; i < (unit + 1) * length; ++i)
    sum += int64_t{state[i]} * spec_.time_weights->as<int16_t>()[i];
  const auto& [factor, zero_point, clamp] = spec_.to_output;
  const double steps = std::round(std::ldexp(static_cast<double>(sum) * factor.mantissa, factor.exponent - 31));
  return static_cast<int8_t>(std::clamp<double>(steps + zero_point, clamp.min, clamp.max));
}

void Svdf::run(const Workspace& workspace) const {
  const Kernels& kernels = workspace.kernels;
  std::byte* sums = workspace.scratch + at_.sums;
  std::byte* features = workspace.scratch + at_.features;
  const void* bias = spec_.bias != nullptr ? spec_.bias->data : nullptr;
  const int length = spec_.filters / spec_.units * spec_.memory;
  for (int32_t batch = 0; batch < spec_.batches; ++batch) {
    std::byte* out = output->data + ptrdiff_t{batch} * spec_.units * size_of(spec_.format);
    spec_.feature_weights.multiply(kernels, {spec_.input->data, 1, sums, &batch}, workspace.scratch + at_.staging);
    if (spec_.format == Format::f32) {
      kernel_(remember<float>(batch, sums), spec_.time_weights->data, bias, out, spec_.units, length);
      continue;
    }
    kernels.requantize(reinterpret_cast<int32_t*>(sums), spec_.to_state, Format::int16, features, spec_.filters);
    const int16_t* state = remember<int16_t>(batch, features);
    kernel_(state, spec_.time_weights->data, bias, sums, spec_.units, length);
    kernels.requantize(reinterpret_cast<int32_t*>(sums), spec_.to_output, Format::int8, out, spec_.units);
    if (spec_.to_output.factor.exponent >= kSaturatingExponent) continue;
    for (int unit = 0; unit < spec_.units; ++unit) {
      const int32_t sum = reinterpret_cast<int32_t*>(sums)[unit];
      if (sum == INT32_MIN || sum == INT32_MAX) reinterpret_cast<int8_t*>(out)[unit] = wide_result(state, unit);
    }
  }
}

}  // namespace deputy::cpu
