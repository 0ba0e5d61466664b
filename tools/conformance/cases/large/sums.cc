// Integer sums that need a wide accumulator. Random terms cancel, so here those of one sum are alike, and the sums
// differ by channel and by invoke.
#include <algorithm>
#include <cmath>

#include "deputy/cases/catalog.h"
#include "deputy/ops/matmul.h"
#include "deputy/ops/normalization.h"
#include "deputy/ops/reduction.h"

namespace deputy::cases {
namespace {

struct Magnitude {
  const char* name;
  double sum;  // the largest
  Schemes schemes;
};

// 16 bits of input pass the first two in one product, and only they have an accumulator of more than 32.
std::vector<Magnitude> magnitudes() {
  const Schemes narrow{kInt8, kUint8, kDynamic8}, every{kInt8, kUint8, kDynamic8, kInt16x8};
  return {{"past_16_bits", 0x1.8p16, narrow}, {"past_20_bits", 0x1.8p20, narrow}, {"past_24_bits", 0x1.4p24, every},
          {"past_26_bits", 0x1.4p26, every},  {"near_31_bits", 0x1.cp30, every},  {"past_32_bits", 0x1p34, {kInt16x8}}};
}

enum class Terms {
  products,    // of an input whose zero point is in the middle
  zero_point,  // at the low end, so that the sums with and without its term differ most
  bias,        // makes up most of the sum
  cancelled,   // by the bias, so that only the low bits remain
  returning,   // the second half of the terms cancels the first
};

constexpr int kSumChannels = 8;
constexpr double kJitter = 1.0 / 32;  // of the whole range
constexpr double kTopWeight = 120;

// Near the top, near the bottom, and between them.
double place_for(int turn, Random& random) {
  constexpr double kLevels[] = {1 - kJitter, kJitter, 0.7, 0.4};
  return kLevels[turn % 4] + random.real(-kJitter, kJitter);
}

Values summed_values(const CaseBuilder& g, bool has_zero_point) {
  return g.spanning(has_zero_point && g.scheme().data != ElementType::int16 ? 0 : -1, 1);
}

// How many steps from the zero point an input near the top is.
double top_steps(const Values& values) {
  if (values.quantization.empty()) return 240;  // as a dynamic-range layer rounds it
  const double high = values.high / values.quantization.scale() - 1, low = values.low / values.quantization.scale();
  return high - kJitter * (high - low);
}

// A layer whose sums have about as many terms as are asked for.
struct Summer {
  OpCode code;
  const char* variant;
  Shape (*input)(int terms);
  Stencil (*stencil)(const Shape& input);
  bool per_channel = true;

  int depth(const Shape& shape) const {
    const Pair taps = code == OpCode::transpose_conv ? Pair{1} : stencil(shape).taps;
    return taps.y * taps.x * (code == OpCode::depthwise_conv_2d ? 1 : shape.back());
  }
};

void sum_products(CaseBuilder& g, const Summer& summer, double target, Terms terms) {
  const bool is_dynamic = g.scheme().is_dynamic(), is_depthwise = summer.code == OpCode::depthwise_conv_2d;
  const bool is_cancelled = terms == Terms::cancelled || terms == Terms::returning;
  const Values values = is_dynamic ? Values{0, 1.5} : summed_values(g, terms != Terms::products);
  const double steps = top_steps(values), step = is_dynamic ? 1.5 / 255 : values.quantization.scale();
  int wanted = static_cast<int>(std::ceil(target / (steps * kTopWeight)));
  if (terms == Terms::bias) wanted = std::min(wanted, is_depthwise ? 9 : 18);
  const Shape shape = summer.input(terms == Terms::returning ? 2 * wanted : wanted);
  const int depth = summer.depth(shape);
  const int x = g.input(shape, values, [=](int, int invoke, Random& random) {
    // The ends are the only values that every way of rounding a row leaves alone.
    if (is_dynamic) return random.real(0, 1) < place_for(invoke, random) ? 1.0 : 0.0;
    return place_for(is_cancelled ? 0 : invoke, random);
  });

  // Each channel's scale makes its largest sum about 1.
  const bool is_per_channel = summer.per_channel && g.scheme().weights != ElementType::uint8;
  Parameters given{std::vector<double>(static_cast<size_t>(kSumChannels) * depth)};
  const double spread = 4 * kJitter * (values.high - values.low) / step * kTopWeight * std::sqrt(depth / 3.0);
  for (int c = 0; c < kSumChannels; ++c) {
    const double size = (c % 2 == 0 ? 1 : -1) * (1 - 0.2 * (c >> 1));
    const auto weight = [&](int i) -> double& {
      return given.filter[is_depthwise ? i * kSumChannels + c : c * depth + i];
    };
    double sum = 0;
    for (int i = 0; i < depth; ++i) {
      const double sign = terms == Terms::returning && 2 * i >= depth ? -1 : 1;
      sum += weight(i) = std::round(sign * size * kTopWeight) + g.random().between(-7, 7);
    }

    const double bias = is_cancelled ? -sum * steps : terms == Terms::bias && c < 6 ? size * target : 0;
    const double largest_bias = terms == Terms::bias && !is_per_channel ? target : std::abs(bias);
    const double largest = is_cancelled ? spread : steps * kTopWeight * depth + largest_bias;
    const double scale = (is_per_channel ? g.random().real(0.7, 1) : 1) / (largest * step);
    for (int i = 0; i < depth; ++i) weight(i) *= scale;
    given.scales.push_back(scale);
    given.bias.push_back(bias * step * scale);
  }
  const Layer layer{.channels = kSumChannels,
                    .stencil = summer.stencil(shape),
                    .weights = {.per_channel = is_per_channel, .given = std::make_shared<Parameters>(std::move(given))},
                    .result = Values::within(1.1)};
  if (summer.code == OpCode::fully_connected) dense(g, x, layer);
  if (summer.code == OpCode::conv_2d) conv(g, x, layer);
  if (summer.code == OpCode::transpose_conv) transposed_conv(g, x, layer);
  if (is_depthwise) depthwise(g, x, layer);
}

int side_for(double elements) { return std::max(static_cast<int>(std::round(std::sqrt(elements))), 2); }

void add_product_sums(std::vector<Case>& all) {
  const auto point = [](const Shape&) { return Stencil{.taps = {1}}; };
  const auto whole = [](const Shape& image) { return Stencil{.taps = {image[1]}, .padding = Padding::valid}; };
  const Summer summers[] = {{OpCode::fully_connected, "sums",
                             [](int terms) {
                               return Shape{1, terms};
                             },
                             point},
                            {OpCode::fully_connected, "sums/per_tensor",
                             [](int terms) {
                               return Shape{1, terms};
                             },
                             point, false},
                            {OpCode::conv_2d, "sums/pointwise",
                             [](int terms) {
                               return Shape{1, 1, 2, terms};
                             },
                             point},
                            {OpCode::conv_2d, "sums/3x3",
                             [](int terms) {
                               return Shape{1, 3, 4, (terms + 8) / 9};
                             },
                             whole},
                            {OpCode::depthwise_conv_2d, "sums",
                             [](int terms) {
                               return Shape{1, side_for(terms), side_for(terms), kSumChannels};
                             },
                             whole},
                            {OpCode::transpose_conv, "sums",
                             [](int terms) {
                               return Shape{1, 1, 2, terms};
                             },
                             point}};
  constexpr std::pair<Terms, const char*> kKinds[] = {{Terms::products, "products"},
                                                      {Terms::zero_point, "zero_point"},
                                                      {Terms::bias, "bias"},
                                                      {Terms::cancelled, "cancelled"},
                                                      {Terms::returning, "returning"}};
  for (const Summer& summer : summers) {
    for (const Magnitude& magnitude : magnitudes()) {
      for (const auto& [terms, name] : kKinds) {
        Subject subject = large(all, to_string(summer.code), magnitude.schemes);
        if (terms != Terms::products || summer.code == OpCode::transpose_conv) subject = subject.only(kQuantized);
        if (terms == Terms::zero_point) subject = subject.only({kInt8, kUint8});
        // With one scale, a large bias would leave the input no say.
        if (terms == Terms::bias && magnitude.sum > 0x1p21) {
          if (!summer.per_channel) continue;
          subject = subject.only({kInt8, kInt16x8});
        }
        if (!summer.per_channel) subject = subject.only({kInt8});
        subject.add(
            format("{}/{}/{}", summer.variant, magnitude.name, name),
            [summer, target = magnitude.sum, terms = terms](CaseBuilder& g) { sum_products(g, summer, target, terms); },
            3);
      }
    }
  }
}

void sum_matrices(CaseBuilder& g, double target, bool has_zero_point) {
  const Values left = summed_values(g, has_zero_point), right = summed_values(g, false);
  const int depth = static_cast<int>(std::ceil(target / (top_steps(left) * top_steps(right))));
  const List x{
      g.input({1, 2, depth}, left, [=](int i, int invoke, Random& r) { return place_for(i / depth + invoke, r); }),
      g.input({1, depth, 4}, right, [](int i, int, Random& r) { return place_for(i, r); })};
  g.add(encode(ops::BatchMatMul{}), {x[0], x[1]}, Values::within(depth));
}

// In 8 bits a pool adds the stored values, and the others may add their distances from the zero point.
void sum_pixels(CaseBuilder& g, OpCode code, double target) {
  const Values values = summed_values(g, true);
  const bool must_fit = target > 0x1p30 || g.scheme().data != ElementType::int8;
  const int side = side_for(target / (must_fit ? top_steps(values) : top_steps(values) - 128));
  const int channels = side > 1000 ? 1 : 4;
  const int x = g.input({1, side, side, channels}, values,
                        [=](int i, int invoke, Random& r) { return place_for(i % channels + invoke, r); });
  if (code == OpCode::average_pool_2d) pool(g, code, x, {.taps = {side}, .padding = Padding::valid});
  if (code == OpCode::mean) reduce(g, code, x, {1, 2}, true);
  if (code == OpCode::sum)
    g.add(encode(ops::Sum{true}), {x, g.integers({1, 2})}, {values.low * side * side, 1.0 * side * side});
}

void add_other_sums(std::vector<Case>& all) {
  for (const Magnitude& magnitude : magnitudes()) {
    const std::string variant = format("sums/{}", magnitude.name);
    const double target = magnitude.sum;
    const auto subject = [&](OpCode code, const Schemes& schemes) {
      return large(all, to_string(code), magnitude.schemes).only(schemes);
    };
    subject(OpCode::batch_matmul, {target > 0x1p32 ? kInt16x8 : kInt8}).add(variant + "/products", [=](CaseBuilder& g) {
      sum_matrices(g, target, false);
    });
    subject(OpCode::batch_matmul, {kInt8}).add(variant + "/zero_point", [=](CaseBuilder& g) {
      sum_matrices(g, target, true);
    });
    if (target > 0x1p32) continue;  // LiteRT adds these in 32 bits
    for (const OpCode code : {OpCode::average_pool_2d, OpCode::mean, OpCode::sum}) {
      subject(code, code == OpCode::sum ? Schemes{kInt8} : kQuantized).add(variant, [=](CaseBuilder& g) {
        sum_pixels(g, code, target);
      });
    }
    // A row that is any longer has only zeros for its result.
    if (target < 0x1p25) {
      subject(OpCode::l2_normalization, {kInt8, kUint8}).add(variant, [=](CaseBuilder& g) {
        const int x = g.input({4, static_cast<int>(target / 5000)}, g.spanning(-1, 1));
        g.add(encode(ops::L2Normalization{}), {x}, g.spanning(-1, 1));
      });
    }
    const auto integers = [=](CaseBuilder& g, const Shape& shape, int terms) {
      const Values values = Values::plain(ElementType::int32, -target / terms, target / terms);
      return g.input(shape, values, [](int i, int invoke, Random& r) { return place_for(i + invoke, r); });
    };
    large(all, "SUM", {kInt32}).add(variant, [=](CaseBuilder& g) {
      reduce(g, OpCode::sum, integers(g, {50, 8}, 50), {0}, false);
    });
    large(all, "CUMSUM", {kInt32}).add(variant, [=](CaseBuilder& g) {
      g.move(encode(ops::Cumsum{}), {integers(g, {50, 8}, 50), g.integers({0}, {})});
    });
    large(all, "ADD_N", {kInt32}).add(variant, [=](CaseBuilder& g) {
      g.move({.code = OpCode::add_n}, {integers(g, {5, 8}, 3), integers(g, {5, 8}, 3), integers(g, {5, 8}, 3)});
    });
  }
}

}  // namespace

void add_large_sums(std::vector<Case>& all) {
  add_product_sums(all);
  add_other_sums(all);
}

}  // namespace deputy::cases
