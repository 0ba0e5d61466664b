#include "deputy/cases/large/network.h"

#include <algorithm>
#include <cmath>

#include "deputy/ops/unary.h"

namespace deputy::cases {
namespace {

// The statistics of f(x) for a normal x. A binomial distribution stands in for that, as it needs no exponential.
template <class Function>
Feature mapped(const Feature& x, Function f) {
  double chance = 0x1p-64, sum = 0, squares = 0;
  for (int k = 0; k <= 64; ++k) {
    const double y = f(x.mean + x.deviation * (k - 32) / 4);
    sum += chance * y;
    squares += chance * y * y;
    chance *= (64.0 - k) / (k + 1);
  }
  return {x.tensor, sum, std::sqrt(squares - sum * sum)};
}

// Changes the statistics to those after the activation, and returns the range.
Values apply_activation(Feature& x, Activation activation) {
  if (activation == Activation::none) return range_of(x.mean, x.deviation);
  const double top = activation == Activation::relu6 ? 6 : x.mean + 4 * x.deviation;
  x = mapped(x, [&](double value) { return std::clamp(value, 0.0, top); });
  return {0, top};
}

// Near enough to x times a sigmoid of `slope` times x, for statistics.
Feature softly_rectified(const Feature& x, double slope) {
  return mapped(x, [&](double value) { return value * std::clamp(0.5 + slope * value, 0.0, 1.0); });
}

double hypotenuse(double a, double b) { return std::sqrt(a * a + b * b); }

}  // namespace

Recipe recipe_of(std::function<void(Network&)> build) {
  return [build = std::move(build)](CaseBuilder& g) {
    Network network(g);
    build(network);
  };
}

Values range_of(double mean, double deviation) {
  return {.low = mean - 3.5 * deviation, .high = mean + 3.5 * deviation, .rms = hypotenuse(mean, deviation)};
}

Feature Network::input(const Shape& shape) { return {g.input(shape, Values::within(1.7))}; }

// Most sums pass a RELU. If only half did, each layer would magnify the rounding of those before it by a fifth.
Layer Network::normalized(const Feature& x, Layer layer, int terms, bool is_interleaved, Feature& result,
                          double deviation) {
  if (layer.activation == Activation::relu6) deviation *= 1.6;
  result = {kAbsent, layer.activation == Activation::none ? 0 : 1.2 * deviation, deviation};
  Parameters given{std::vector<double>(static_cast<size_t>(layer.channels) * terms)};
  const size_t step = is_interleaved ? layer.channels : 1;
  for (size_t c = 0; c < static_cast<size_t>(layer.channels); ++c) {
    double* weights = &given.filter[is_interleaved ? c : c * terms];
    double sum = 0, squares = 0;
    for (int i = 0; i < terms; ++i) {
      const double weight = weights[i * step] = g.random().real(-1, 1);
      sum += weight;
      squares += weight * weight;
    }
    const double gain = deviation / (x.deviation * std::sqrt(squares));
    for (int i = 0; i < terms; ++i) weights[i * step] *= gain;
    given.bias.push_back(result.mean - x.mean * sum * gain + deviation * g.random().real(-0.2, 0.2));
  }
  layer.weights.given = std::make_shared<Parameters>(std::move(given));
  const Values range = apply_activation(result, layer.activation);
  if (!layer.result) layer.result = range;
  return layer;
}

Feature Network::conv(const Feature& x, int count, const Stencil& stencil, Activation activation,
                      const std::optional<Values>& result) {
  Feature y{};
  const Layer layer{.channels = count, .stencil = stencil, .activation = activation, .result = result};
  const Layer scaled = normalized(x, layer, stencil.taps.y * stencil.taps.x * channels(x), false, y);
  y.tensor = cases::conv(g, x.tensor, scaled);
  return y;
}

Feature Network::pointwise(const Feature& x, int count, Activation activation) {
  return conv(x, count, {.taps = {1}}, activation);
}

Feature Network::depthwise(const Feature& x, const Stencil& stencil, Activation activation) {
  Feature y{};
  const Layer scaled = normalized(x, {channels(x), stencil, activation}, stencil.taps.y * stencil.taps.x, true, y);
  y.tensor = cases::depthwise(g, x.tensor, scaled);
  return y;
}

// An output pixel meets one tap of the four, so the mean is not cancelled, and counts as part of the signal.
Feature Network::upconv(const Feature& x, int count, const Values& result) {
  Feature y{};
  const Layer layer{.channels = count, .stencil = {{2}, {2}}, .activation = Activation::relu, .result = result};
  const Layer scaled = normalized({x.tensor, 0, hypotenuse(x.mean, x.deviation) / 2}, layer, 4 * channels(x), false, y);
  y.tensor = transposed_conv(g, x.tensor, scaled);
  return y;
}

// On a sequence it has a scale for each unit. Elsewhere it has one, which is all that many accelerators take.
Feature Network::dense(const Feature& x, int units, Activation activation, double deviation) {
  Feature y{};
  const bool is_sequence = g.shape(x.tensor).rank() == 3;
  const Layer layer{
      .channels = units, .activation = activation, .keep_dims = is_sequence, .weights = {.per_channel = is_sequence}};
  const Layer scaled = normalized(x, layer, channels(x), false, y, deviation);
  y.tensor = cases::dense(g, x.tensor, scaled);
  return y;
}

Feature Network::add(const Feature& a, const Feature& b, Activation activation) {
  Feature y{kAbsent, a.mean + b.mean, hypotenuse(a.deviation, b.deviation)};
  const Values range = apply_activation(y, activation);
  y.tensor = binary(g, OpCode::add, a.tensor, b.tensor, activation, range);
  return y;
}

Feature Network::multiply(const Feature& a, const Feature& b) {
  const double mean = a.mean * b.mean;
  const double rms = hypotenuse(a.mean, a.deviation) * hypotenuse(b.mean, b.deviation);
  const double deviation = std::sqrt(rms * rms - mean * mean);
  // A product has longer tails than a normal distribution.
  return {binary(g, OpCode::mul, a.tensor, b.tensor, Activation::none, range_of(mean, 1.5 * deviation)), mean,
          deviation};
}

Feature Network::sigmoid(const Feature& x) {
  return mapped({unary(g, OpCode::logistic, x.tensor), x.mean, x.deviation},
                [](double value) { return std::clamp(0.5 + 0.21 * value, 0.0, 1.0); });
}

Feature Network::swish(const Feature& x) {
  Feature y = softly_rectified(x, 0.21);
  const int gate = sigmoid(x).tensor;
  y.tensor = binary(g, OpCode::mul, x.tensor, gate, Activation::none, Values{-0.3, x.mean + 4 * x.deviation});
  return y;
}

Feature Network::rectify(OpCode code, const Feature& x) {
  Feature y = softly_rectified(x, code == OpCode::gelu ? 0.35 : 1.0 / 6);
  const Node node = code == OpCode::gelu ? encode(ops::Gelu{}) : Node{.code = code};
  y.tensor = g.add(node, {x.tensor}, {-0.4, x.mean + 4 * x.deviation});
  return y;
}

// The factors are about those of the largest of four and of nine values after a RELU.
Feature Network::max_pool(const Feature& x, const Stencil& stencil) {
  const bool is_of_four = stencil.taps.y == 2;
  return {pool(g, OpCode::max_pool_2d, x.tensor, stencil), x.mean + (is_of_four ? 1.08 : 1.58) * x.deviation,
          (is_of_four ? 0.77 : 0.66) * x.deviation};
}

// What the pixels have in common does not average out. That is taken to be a third of the deviation.
Feature Network::global_pool(const Feature& x, OpCode code) {
  const Shape image = g.shape(x.tensor);
  const int pooled = code == OpCode::mean
                         ? reduce(g, code, x.tensor, {1, 2}, true)
                         : pool(g, code, x.tensor, {.taps = {image[1], image[2]}, .padding = Padding::valid});
  return {pooled, x.mean, x.deviation * std::sqrt(1.0 / (image[1] * image[2]) + 0.1)};
}

Feature Network::layer_norm(const Feature& x) {
  const auto apply = [&](OpCode code, int a, int b, const Values& result) {
    return binary(g, code, a, b, Activation::none, result);
  };
  const double variance = x.deviation * x.deviation;
  const int centred =
      apply(OpCode::sub, x.tensor, reduce(g, OpCode::mean, x.tensor, {-1}, true), range_of(0, x.deviation));
  const int squares = apply(OpCode::mul, centred, centred, {0, 9 * variance});
  const int average = reduce(g, OpCode::mean, squares, {-1}, true);
  const int safe = apply(OpCode::add, average, g.constant({}, {1e-3, 1e-3}), {0, 2.5 * variance});
  const int inverse = g.add(encode(ops::Rsqrt{}), {safe}, {0, 2 / x.deviation});
  const int normal = apply(OpCode::mul, centred, inverse, range_of(0, 1));
  const int scaled = apply(OpCode::mul, normal, g.constant({channels(x)}, {0.7, 1.3}), range_of(0, 1.1));
  return {apply(OpCode::add, scaled, g.constant({channels(x)}, Values::within(0.3)), range_of(0, 1.1))};
}

Feature Network::reshape(const Feature& x, const List& shape) {
  return {cases::reshape(g, x.tensor, shape), x.mean, x.deviation};
}

Feature Network::transpose(const Feature& x, const List& order) {
  return {cases::transpose(g, x.tensor, order), x.mean, x.deviation};
}

}  // namespace deputy::cases
