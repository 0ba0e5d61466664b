#include "deputy/ops/normalization.h"

#include "deputy/reference/quantization.h"
#include "deputy/reference/rows.h"

namespace deputy::reference {
namespace {

using ops::L2Normalization;
using ops::LocalResponseNormalization;

double sum_of_squares(std::span<const float> values) {
  double sum = 0;
  for (const double x : values) sum += x * x;
  return sum;
}

Status normalize_floats(const L2Normalization&, const Call& call) {
  return for_each_row<float, float>(call, [](std::span<const float> row, std::span<float> result) {
    const double length = std::max<double>(std::sqrt(sum_of_squares(row)), L2Normalization::kShortestLength);
    std::ranges::transform(row, result.begin(), [&](float x) { return static_cast<float>(x / length); });
  });
}

// The input's scale cancels out. Of the output's factor of 128, int8 takes the bits into the multiplier and uint8 into
// the value, which rounds otherwise.
template <class T>
Status normalize_bytes(const L2Normalization&, const Call& call) {
  constexpr int kValueBits = std::is_signed_v<T> ? 0 : 7;
  const Affine input(call[0]);
  const QuantizedOutput<T> output(call.output());
  return for_each_row<T, T>(call, [&](std::span<const T> row, std::span<T> result) {
    int64_t sum = 0;
    for (const T x : row) sum += int64_t{x - input.zero} * (x - input.zero);
    int halvings = 0;  // of the length, so that its square fits in 32 bits
    for (; sum > INT32_MAX; sum /= 4) ++halvings;
    Multiplier to_steps = reciprocal_square_root(std::max(static_cast<int32_t>(sum), 1));
    to_steps.exponent += 7 - kValueBits - halvings;
    std::ranges::transform(row, result.begin(),
                           [&](T x) { return output.from_steps(to_steps((x - input.zero) * (1 << kValueBits))); });
  });
}

Status normalize_locally(const LocalResponseNormalization& op, const Call& call) {
  const size_t radius = op.radius;
  return for_each_row<float, float>(call, [&](std::span<const float> row, std::span<float> result) {
    for (size_t i = 0; i < row.size(); ++i) {
      const size_t first = i - std::min(i, radius);
      const size_t end = std::min(i + radius + 1, row.size());
      const double sum = sum_of_squares(row.subspan(first, end - first));
      result[i] = static_cast<float>(row[i] / std::pow(op.bias + op.alpha * sum, op.beta));
    }
  });
}

}  // namespace

Entries normalization_kernels() {
  return {
      entry<L2Normalization>({
          {takes<float(float)>, normalize_floats},
          {takes<int8_t(int8_t)>, normalize_bytes<int8_t>},
          {takes<uint8_t(uint8_t)>, normalize_bytes<uint8_t>},
      }),
      entry<LocalResponseNormalization>({{takes<float(float)>, normalize_locally}}),
  };
}

}  // namespace deputy::reference
