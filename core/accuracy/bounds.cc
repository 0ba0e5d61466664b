#include "deputy/accuracy/bounds.h"

#include "deputy/accuracy/elements.h"
#include "deputy/accuracy/pattern.h"

namespace deputy::accuracy {
namespace {

using arrays::Array;

// The true value is known only as well as a float32 holds it, which is a hundredth of a step of 16 bits.
constexpr double kErrorOfTruth = 0.01;

// Calls visit(index, expected, actual, gap, bound) for each element that differs and is not the nearer to the truth.
template <class Visit>
size_t for_each_error(const Array& expected, const Array& actual, const Bound& bound, std::span<const double> truth,
                      Visit&& visit) {
  const double margin = arrays::is_floating(expected.type) ? 0 : kErrorOfTruth;
  const double cap = bound.cap_for(expected);
  return for_each_pair(expected, actual, [&](size_t i, double right, double given, double gap) {
    if (gap == 0 || (!truth.empty() && std::abs(given - truth[i]) <= std::abs(right - truth[i]) + margin)) return;
    visit(i, right, given, gap, std::isfinite(right) ? std::min(bound.at(right), cap) : 0);
  });
}

double ratio_of(double error, double allowed) { return allowed > 0 ? error / allowed : kInfinity; }

std::string position(const Array& array, int64_t index) {
  if (!arrays::is_numeric(array.type)) return format("part {}", index);
  Shape at = array.shape;
  for (int axis = at.rank() - 1; axis >= 0; --axis) {
    at[axis] = static_cast<int32_t>(index % array.shape[axis]);
    index /= array.shape[axis];
  }
  return to_string(at);
}

}  // namespace

// A device may flush what is below the least normal float16 to zero.
double Bound::cap_for(const Array& expected) const {
  if (!is_capped) return kInfinity;
  constexpr double kLeastCap = 0x1p-13, kShareOfPeak = 0x1p-5;
  double peak = 0;
  for_each_pair(expected, expected, [&](size_t, double value, double, double) {
    if (std::isfinite(value)) peak = std::max(peak, std::abs(value));
  });
  return std::max(kLeastCap, kShareOfPeak * peak);
}

// A float's floor leaves room for a fast exponential or reciprocal. Rounding errors add up as a random walk does.
Bound Accuracy::bound(const Tensor& result, std::string_view op, int64_t terms) const {
  const double widened = widened_bound(tolerances, op, result.type);
  const bool is_complex = result.type == ElementType::complex64 || result.type == ElementType::complex128;
  if (!arrays::is_floating(result.type) && !is_complex) {
    const bool may_round = !exact && !result.quantization.empty() && arrays::is_numeric(result.type);
    return {.steps = std::max(widened, may_round ? 1.0 : 0.0)};
  }
  const Accuracy stored{.half = half || result.type == ElementType::float16};
  const double summing = 4 * Accuracy().roundoff() * std::sqrt(static_cast<double>(terms));
  return {.share = std::max({1e-5, 4 * stored.roundoff(), summing, widened}),
          .is_capped = is_half_assumed && widened == 0};
}

void Distance::widen(const Distance& other, double factor) {
  largest = std::max(largest, factor * other.largest);
  rms = std::max(rms, factor * other.rms);
  bias = std::max(bias, factor * other.bias);
}

Distance distance(const Array& a, const Array& b) {
  if (!have_one_shape(a, b) || a.bytes == b.bytes) return {};
  double largest = 0, squares = 0, sum = 0;
  const size_t count = for_each_pair(a, b, [&](size_t, double first, double second, double gap) {
    if (gap == 0 || !std::isfinite(gap)) return;
    sum += first - second;
    largest = std::max(largest, gap);
    squares += gap * gap;
  });
  return {largest, std::sqrt(squares / static_cast<double>(count)), std::abs(sum) / static_cast<double>(count)};
}

// A slack that suits the worst element would be far too much for all of them, so their mean square is bounded too.
// So is the mean of quantized errors, in which a wrong zero point stands out of any noise.
Difference compare(const Array& expected, const Array& actual, const Bound& bound, const Allowance& allowance) {
  if (!have_one_shape(expected, actual)) return {kInfinity, kInfinity};
  if (actual.bytes == expected.bytes) return {};
  Difference result;
  double excess = 0, sum = 0;
  const size_t count = for_each_error(
      expected, actual, bound, allowance.truth, [&](size_t, double right, double given, double gap, double own) {
        sum += given - right;
        result.largest = std::max(result.largest, gap);
        result.ratio = std::max(result.ratio, ratio_of(gap, own + allowance.slack.largest));
        if (gap > own) excess += (gap - own) * (gap - own);
      });
  if (allowance.slack.rms > 0)
    result.ratio = std::max(result.ratio, std::sqrt(excess / static_cast<double>(count)) / allowance.slack.rms);
  if (allowance.slack.rms > 0 && bound.steps > 0)
    result.ratio =
        std::max(result.ratio, std::abs(sum) / static_cast<double>(count) / (bound.steps + allowance.slack.bias));
  return result;
}

std::string explain(const Array& expected, const Array& actual, const Bound& bound, const Allowance& allowance) {
  if (!have_one_shape(expected, actual))
    return format("has shape {}, but should have {}", actual.shape, expected.shape);

  // If no element is wrong by itself, then too many are near to being so.
  for (const double slack : {allowance.slack.largest, allowance.slack.rms, allowance.slack.bias}) {
    std::vector<int64_t> wrong;
    struct {
      double ratio = 0, right = 0, given = 0, bound = 0;
      size_t index = 0;
    } worst;
    const size_t count = for_each_error(expected, actual, bound, allowance.truth,
                                        [&](size_t i, double right, double given, double gap, double own) {
                                          const double ratio = ratio_of(gap, own + slack);
                                          if (ratio > 1) wrong.push_back(static_cast<int64_t>(i));
                                          if (ratio > worst.ratio) worst = {ratio, right, given, own + slack, i};
                                        });
    if (wrong.empty()) continue;
    const Pattern pattern = find_pattern(actual, wrong);
    const std::string extent =
        format("{} of {}{}", wrong.size(), count_of(count, "element"), pattern.text.empty() ? "" : ", " + pattern.text);
    if (pattern.is_unwritten) return "is unwritten in " + extent;
    return format("is wrong in {}; at {} it is {:.7g}, but should be {:.7g} within {:.2g}", extent,
                  position(expected, static_cast<int64_t>(worst.index)), worst.given, worst.right, worst.bound);
  }
  return "is within its bound";
}

ErrorFigures measure(const Tensor& tensor, const Array& expected, const Array& actual) {
  constexpr double kMost = ErrorFigures::kMostDecibels;
  if (!have_one_shape(expected, actual)) return {-kMost, 0, kInfinity};
  if (actual.bytes == expected.bytes) return {};
  const double zero = tensor.quantization.empty() ? 0 : tensor.quantization.zero_point();
  double signal = 0, noise = 0, sum = 0, largest = 0;
  const size_t count = for_each_pair(expected, actual, [&](size_t, double right, double given, double gap) {
    if (std::isfinite(right)) signal += (right - zero) * (right - zero);
    if (gap > 0 && std::isfinite(gap)) sum += given - right;
    noise += gap * gap;
    largest = std::max(largest, gap);
  });
  if (noise == 0) return {};
  const double snr_db = std::isfinite(noise) ? std::clamp(10 * std::log10(signal / noise), -kMost, kMost) : -kMost;
  return {snr_db, sum / static_cast<double>(count), largest};
}

}  // namespace deputy::accuracy
