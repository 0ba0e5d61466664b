#include "deputy/ops/reduction.h"
#include "deputy/reference/curves.h"
#include "deputy/reference/elements.h"
#include "deputy/reference/rows.h"

#include <bit>

namespace deputy::reference {
namespace {

using ops::LogSoftmax;
using ops::Softmax;

// Each output is finish(beta * (x - peak), the row's sum of e to those powers).
Status exponentiate_rows(const Call& call, float beta, double (*finish)(double exponent, double sum)) {
  const Reader<float> input(call, 0);
  const Writer<float> output(call);
  const int64_t size = call[0].shape.back();
  for (int64_t first = 0; first < call[0].shape.elements(); first += size) {
    float peak = input[first];
    for (int64_t i = first; i < first + size; ++i)
      peak = beta < 0 ? std::min(peak, input[i]) : std::max(peak, input[i]);
    const auto exponent = [&](int64_t i) { return (double{input[i]} - peak) * beta; };
    double sum = 0;
    for (int64_t i = first; i < first + size; ++i) sum += std::exp(exponent(i));
    for (int64_t i = first; i < first + size; ++i) output.set(i, static_cast<float>(finish(exponent(i), sum)));
  }
  return {};
}

Status softmax_floats(const Softmax& op, const Call& call) {
  return exponentiate_rows(call, op.beta, [](double exponent, double sum) { return std::exp(exponent) / sum; });
}

Status log_softmax_floats(const LogSoftmax&, const Call& call) {
  return exponentiate_rows(call, 1, [](double exponent, double sum) { return exponent - std::log(sum); });
}

// e^x in fixed point, where x is how far a byte lies below the peak of its row, in steps of `scale`.
class ByteExponential {
 public:
  static constexpr int kExponentFraction = 26;  // bits, in Q5
  static constexpr int kSumFraction = 19;

  explicit ByteExponential(double scale)
      : to_exponent_(Multiplier::of(std::min<double>(std::ldexp(scale, kExponentFraction), INT32_MAX))),
        reach_(std::ldexp(31, kExponentFraction - to_exponent_.exponent)) {}

  bool vanishes(int x) const { return -x > reach_; }
  int32_t exponent(int x) const { return to_exponent_(x); }
  int32_t operator()(int x) const { return vanishes(x) ? 0 : fixed_exp(exponent(x)); }

  template <class T>
  int64_t sum(std::span<const T> row, T peak) const {
    int64_t total = 0;
    for (const T x : row) total += times_power_of_two((*this)(x - peak), kSumFraction - 31);
    return total;
  }

 private:
  Multiplier to_exponent_;
  double reach_;  // farther down, Q5 could overflow
};

template <class In, class Out>
Status softmax_bytes(const Softmax& op, const Call& call) {
  constexpr int kBits = 8 * sizeof(Out);
  const ByteExponential weight(double{op.beta} * call[0].quantization.scale());
  const QuantizedOutput<Out> output(call.output());
  const Multiplier to_output =
      Multiplier::of(kBits == 8 ? 1 : 0x1p-16 / output.scale);  // only int16 may choose its scale
  return for_each_row<In, Out>(call, [&](std::span<const In> row, std::span<Out> result) {
    const In peak = std::ranges::max(row);
    Multiplier to_steps = reciprocal(weight.sum(row, peak));
    to_steps.exponent += ByteExponential::kSumFraction - 31 + kBits;
    std::ranges::transform(row, result.begin(),
                           [&](In x) { return output.from_steps(to_output(to_steps(weight(x - peak)))); });
  });
}

template <class T>
Status log_softmax_bytes(const LogSoftmax&, const Call& call) {
  constexpr int kFraction = ByteExponential::kExponentFraction;
  const ByteExponential weight(call[0].quantization.scale());
  const QuantizedOutput<T> output(call.output());
  return for_each_row<T, T>(call, [&](std::span<const T> row, std::span<T> result) {
    const T peak = std::ranges::max(row);
    const double sum = std::ldexp(static_cast<double>(weight.sum(row, peak)), -ByteExponential::kSumFraction);
    const int64_t logarithm = nearest(std::ldexp(std::log(sum), kFraction));
    std::ranges::transform(row, result.begin(), [&](T x) {
      if (weight.vanishes(x - peak)) return output.low;
      return output.from_steps(times_power_of_two(weight.exponent(x - peak) - logarithm, 4 - kFraction));
    });
  });
}

// Weights and the reciprocal of their sum are in steps of 2^-15. No weight is less than e^-10.
Status softmax_int16(const Softmax& op, const Call& call) {
  static const Curve exponential(-10.0, 0.0, 2.0, [](double x) { return std::exp(x); });
  static const Curve inverse(0.0, 1.0, 2.0, [](double x) { return 1 / (1 + x); });
  const Multiplier to_exponent = Multiplier::of(call[0].quantization.scale() * op.beta / (10.0 / UINT16_MAX));
  return for_each_row<int16_t, int16_t>(call, [&](std::span<const int16_t> row, std::span<int16_t> result) {
    const int16_t peak = std::ranges::max(row);
    const auto weight = [&](int16_t x) -> int64_t {
      return exponential(saturate<int16_t>(int64_t{to_exponent(x - peak)} + INT16_MAX));
    };
    int64_t sum = 0;
    for (const int16_t x : row) sum += weight(x);
    // The sum is (1 + fraction) * 2^magnitude, with the fraction in steps of 2^-16.
    const int magnitude = 63 - std::countl_zero(static_cast<uint64_t>(sum));
    const int64_t fraction = times_power_of_two(sum, 16 - magnitude) - 65536;
    const int16_t factor = inverse(saturate<int16_t>(fraction + INT16_MIN));
    std::ranges::transform(row, result.begin(), [&](int16_t x) {
      return saturate<int16_t>(times_power_of_two(weight(x) * factor, -magnitude));
    });
  });
}

}  // namespace

Entries softmax_kernels() {
  return {
      entry<Softmax>({
          {takes_plain<float>, softmax_floats},
          {takes<int8_t(int8_t)>, softmax_bytes<int8_t, int8_t>},
          {takes<uint8_t(uint8_t)>, softmax_bytes<uint8_t, uint8_t>},
          {takes<int16_t(int8_t)>, softmax_bytes<int8_t, int16_t>},
          {takes<int16_t(uint8_t)>, softmax_bytes<uint8_t, int16_t>},
          {takes_quantized<int16_t>, softmax_int16},
      }),
      entry<LogSoftmax>({
          {takes_plain<float>, log_softmax_floats},
          {takes<int8_t(int8_t)>, log_softmax_bytes<int8_t>},
          {takes<uint8_t(uint8_t)>, log_softmax_bytes<uint8_t>},
      }),
  };
}

}  // namespace deputy::reference
