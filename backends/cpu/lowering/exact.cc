#include "deputy/cpu/lowering/exact.h"

#include <cmath>

namespace deputy::cpu {
namespace {

// `result` goes from steps of the input's scale to a number that `factor` makes steps of the output's.
template <class Result>
Formula table_of(const Kernels& kernels, Encoding in, Encoding out, double factor, const Result& result) {
  std::array<int32_t, 256> steps;
  for (int byte = 0; byte < 256; ++byte)
    steps[byte] = result((in.format == Format::int8 && byte > 127 ? byte - 256 : byte) - in.zero_point);
  std::array<int16_t, 256> stored;
  kernels.requantize(steps.data(), {FixedFactor::of(factor), out.zero_point, out.clamp()}, Format::int16, stored.data(),
                     256);
  ByteTable table;
  std::ranges::copy(stored, table.bytes.begin());
  return table.as_lookup(in.format, out.format);
}

// TFLite's HARD_SWISH works in 16 bits, on the input with seven more after the point.
std::optional<Formula> hard_swish_table(const Kernels& kernels, Encoding in, Encoding out) {
  const FixedFactor to_output = FixedFactor::of(in.scale / 128 / out.scale);
  const FixedFactor to_gate = FixedFactor::of(in.scale / 128 / (3.0f / 32768));
  if (to_output.exponent > 0) return std::nullopt;
  const auto shifted = [](int32_t value, int bits) {
    return static_cast<int32_t>(std::clamp<double>(std::round(std::ldexp(value, bits)), INT16_MIN, INT16_MAX));
  };
  const auto times_mantissa = [](int32_t value, FixedFactor factor) {
    return (value * factor.short_mantissa() + (1 << 14)) >> 15;
  };
  return table_of(kernels, in, out, 1, [&](int32_t x) {
    const int early = std::max(to_gate.exponent - 1, 0);
    const int32_t slope = shifted(times_mantissa(shifted(128 * x, early), to_gate), to_gate.exponent - early);
    return shifted((slope + 32768) / 2 * times_mantissa(128 * x, to_output) / 32768, to_output.exponent);
  });
}

}  // namespace

std::optional<Formula> exact_unary(const Kernels& kernels, OpCode code, Encoding in, Encoding out) {
  if (!is_byte(out.format)) return std::nullopt;
  if (code == OpCode::quantize && in.format == Format::f32) {
    Formula formula(Function::count_steps, in, in, out);
    formula.params.alpha = out.scale;
    formula.params.encode.scale = 1;
    return formula;
  }
  if (!is_byte(in.format)) return std::nullopt;
  if (code == OpCode::quantize) return table_of(kernels, in, out, double{in.scale} / out.scale, std::identity());
  if (code == OpCode::hard_swish) return hard_swish_table(kernels, in, out);
  if (code != OpCode::logistic) return std::nullopt;
  return table_of(kernels, in, out, 1, [&](int32_t x) {
    const float real = 1 / (1 + std::exp(-(in.scale * static_cast<float>(x))));
    return static_cast<int32_t>(std::round(std::min(real * (1 / out.scale), 0x1p16f)));
  });
}

// A sum first brings both operands to twice the coarser scale.
std::optional<Formula> exact_binary(Function function, Encoding left, Encoding right, Encoding out,
                                    ops::Bounds bounds) {
  using enum Function;
  if (!is_byte(left.format) || !is_byte(out.format) || (function != add && function != sub && function != mul))
    return std::nullopt;
  Formula formula(function == add ? fixed_add : function == sub ? fixed_sub : fixed_mul, left, right, out, bounds);
  MapParams& params = formula.params;
  const double common = 2 * std::max(left.scale, right.scale);
  params.fixed[0] = FixedFactor::of(left.scale / common);
  params.fixed[1] = FixedFactor::of(right.scale / common);
  params.fixed[2] = FixedFactor::of(function == mul ? left.scale * right.scale / out.scale
                                                    : common / (1 << MapParams::kSpareBits) / out.scale);
  return formula;
}

}  // namespace deputy::cpu
