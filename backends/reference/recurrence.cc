#include "deputy/reference/recurrence.h"

#include <array>

namespace deputy::reference {
namespace {

constexpr int16_t kOneInQ2 = 1 << 13;

int16_t fixed16(double value, int integer_bits = 0) {
  return saturate<int16_t>(std::llround(std::ldexp(value, 15 - integer_bits)));
}

int16_t times(int a, int b) { return fixed_product(static_cast<int16_t>(a), static_cast<int16_t>(b)); }
int16_t scaled(int value, int exponent) { return times_power_of_two(static_cast<int16_t>(value), exponent); }

// e^-|x| in Q0: the method of fixed_exp(), with every step rounded to 16 bits.
int16_t exp_of_negative(int16_t x, int integer_bits) {
  static const int16_t centre = fixed16(std::exp(-1.0 / 8));
  static const int16_t third = fixed16(1.0 / 3);
  static const auto factors = [] {
    std::array<int16_t, 9> table{};
    for (size_t bit = 0; bit < table.size(); ++bit) table[bit] = fixed16(std::exp(-0.25 * (1 << bit)));
    return table;
  }();
  if (x == 0) return INT16_MAX;
  const int negative = -std::abs(x);
  const int quarter = 1 << (13 - integer_bits);
  const int rest = (negative & (quarter - 1)) - quarter;
  const int quarters = (rest - negative) / quarter;

  const int d = scaled(rest, integer_bits) + (1 << 12);
  const int d2 = times(d, d);
  const int higher_terms = scaled(times(scaled(times(d2, d2), -2) + times(d2, d), third) + d2, -1);
  auto result = saturate<int16_t>(centre + times(centre, d + higher_terms));
  for (size_t bit = 0; bit < factors.size(); ++bit) {
    if (((quarters >> bit) & 1) != 0) result = times(result, factors[bit]);
  }
  return result;
}

// 2 / (1 + x) in Q2, for x >= 0 in Q0: three steps of Newton's method.
int two_over_one_plus(int16_t x) {
  static const int16_t intercept = fixed16(48.0 / 17, 2);
  static const int16_t slope = fixed16(-32.0 / 17, 2);
  const int half = (x + INT16_MAX + 1) / 2;
  int estimate = intercept + times(half, slope);
  for (int step = 0; step < 3; ++step) estimate += scaled(times(estimate, kOneInQ2 - times(half, estimate)), 2);
  return estimate;
}

}  // namespace

float apply_activation(float x, ops::Activation activation) {
  if (activation == ops::Activation::tanh) return std::tanh(x);
  if (activation == ops::Activation::sign_bit) return std::signbit(x) ? 1 : 0;
  return activate(x, activation);
}

size_t RealProducts::widest_matrix(const Operands& in) {
  int widest = 0;
  for (int i = 0; i < in.size(); ++i) {
    if (in.has(i) && ops::is_quantized(in[i]) && in[i].shape.rank() == 2) widest = std::max(widest, in[i].shape[1]);
  }
  return widest;
}

RealProducts::RealProducts(const Call& call, bool asymmetric, Workspace& workspace)
    : call_(call),
      range_(asymmetric ? RowRange::asymmetric : RowRange::symmetric),
      quantized_(workspace.take<int8_t>(widest_matrix(call))) {}

void RealProducts::accumulate(int weights, std::span<const float> x, std::span<float> sums) const {
  const Tensor& tensor = call_[weights];
  if (tensor.shape.rank() == 1) {
    for (int i = 0; i < std::ssize(sums); ++i) sums[i] += weight(weights, i) * x[i];
  } else if (tensor.type == ElementType::float32) {
    const auto matrix = call_.read<float>(weights);
    for (int i = 0; i < std::ssize(sums); ++i) {
      const auto row = row_of(matrix, i, x.size());
      double sum = 0;
#pragma omp simd reduction(+ : sum)
      for (size_t k = 0; k < x.size(); ++k) sum += double{row[k]} * x[k];
      sums[i] = static_cast<float>(sums[i] + sum);
    }
  } else {
    const auto matrix = call_.read<int8_t>(weights);
    const auto stored = quantized_.first(x.size());
    const RowScale range = quantize_row(x, 1, range_, stored);
    const float scale = tensor.quantization.scale() * range.scale;
    for (int i = 0; i < std::ssize(sums); ++i) {
      sums[i] += scale * static_cast<float>(integer_dot(row_of(matrix, i, x.size()), stored, range.zero));
    }
  }
}

float RealProducts::weight(int weights, int64_t index) const {
  if (call_[weights].type == ElementType::float32) return call_.read<float>(weights)[index];
  return call_[weights].quantization.scale() * static_cast<float>(call_.read<int8_t>(weights)[index]);
}

int64_t integer_dot(std::span<const int8_t> weights, std::span<const int8_t> x, int32_t zero) {
  constexpr size_t kLongestRun = INT32_MAX / (128 * 255);  // sums of 32 bits vectorize better
  int64_t sum = 0;
  for (size_t first = 0; first < x.size(); first += kLongestRun) {
    const size_t end = std::min(first + kLongestRun, x.size());
    int32_t run = 0;
    for (size_t i = first; i < end; ++i) run += weights[i] * static_cast<int16_t>(x[i] - zero);
    sum += run;
  }
  return sum;
}

int16_t fixed_sigmoid(int16_t x) {
  if (x == 0) return 1 << 14;
  const int16_t of_positive = scaled(two_over_one_plus(exp_of_negative(x, 3)), 1);
  return static_cast<int16_t>(x > 0 ? of_positive : INT16_MAX - of_positive);
}

// tanh |x| = 2 / (1 + e^-2|x|) - 1. One more integer bit doubles x.
int16_t fixed_tanh(int16_t x, int integer_bits) {
  if (x == 0) return 0;
  const int16_t of_positive = scaled(two_over_one_plus(exp_of_negative(x, integer_bits + 1)) - kOneInQ2, 2);
  return static_cast<int16_t>(x > 0 ? of_positive : -of_positive);
}

}  // namespace deputy::reference
