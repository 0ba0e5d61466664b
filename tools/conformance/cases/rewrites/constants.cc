// Constants that a compiler computes with, folds into weights, or takes for a reason to drop a node.
#include <cmath>

#include "deputy/cases/operators.h"

namespace deputy::cases {
namespace {

void add_folded_nodes(std::vector<Case>& all) {
  for (const ImageOperator& op : image_operators()) {
    Subject(all, "pattern/constant", op.schemes).add_sparingly("folded/" + op.name, [apply = op.apply](CaseBuilder& g) {
      const int folded = apply(g, g.constant({1, 4, 5, 5}, Values::within(2.5)));
      binary(g, OpCode::add, g.input(g.shape(folded), Values::within(g.like(folded).typical())), folded);
    });
  }
}

// A batch normalization is a MUL and an ADD. It folds into weights only if it is by channel, if no activation is in
// the way, and before a layer only if that does not pad.
void add_normalizations(std::vector<Case>& all) {
  for (const ImageOperator& op : image_operators()) {
    if (op.code != OpCode::conv_2d && op.code != OpCode::depthwise_conv_2d && op.code != OpCode::transpose_conv &&
        op.code != OpCode::fully_connected) {
      continue;
    }
    const Subject subject(all, "pattern/constant", op.schemes);
    for (const Shape& shape : {Shape{}, Shape{5}, Shape{1, 1, 1, 5}, Shape{5, 1}, Shape{5, 5}}) {
      for (const Activation activation : {Activation::none, Activation::relu}) {
        const auto normalize = [=](CaseBuilder& g, int x) {
          const int scaled = binary(g, OpCode::mul, x, g.constant(shape, Values::within(2)), activation);
          return binary(g, OpCode::add, scaled, g.constant(shape));
        };
        const std::string variant = format("{}/{}/{}", op.name, label(shape), label(activation));
        subject.add_sparingly("normalized_after/" + variant, [=, apply = op.apply](CaseBuilder& g) {
          normalize(g, apply(g, g.input({1, 3, 5, 5})));
        });
        subject.add_sparingly("normalized_before/" + variant, [=, apply = op.apply](CaseBuilder& g) {
          apply(g, normalize(g, g.input({1, 3, 5, 5})));
        });
      }
    }
    // Folding must not change the weights that the other layer reads.
    subject.add("normalized_after/" + op.name + "/shared_weights", [apply = op.apply](CaseBuilder& g) {
      const int y = apply(g, g.input({1, 3, 5, 5}));
      const Node layer = g.last_node();
      const int scaled = binary(g, OpCode::mul, y, g.constant({5}, Values::within(2)));
      binary(g, OpCode::add, scaled, g.constant({5}));
      g.add(layer, layer.inputs, g.like(y));
    });
  }
  const Subject subject(all, "pattern/constant", kActivations);
  for (const OpCode code : {OpCode::add, OpCode::mul}) {
    const auto add = [&](const std::string& variant, const std::function<int(CaseBuilder&, int)>& layer) {
      subject.add_sparingly(format("{}_after/{}", code, variant), [=](CaseBuilder& g) {
        const int y = layer(g, g.input({1, 3, 4, 4}));
        binary(g, code, y, g.constant({g.shape(y).back()}, Values::within(2)));
      });
    };
    const Layer unbiased{.weights = {.bias = Operand::absent}};
    add("conv/no_bias", [=](CaseBuilder& g, int x) { return conv(g, x, unbiased); });
    add("dense/no_bias", [=](CaseBuilder& g, int x) { return dense(g, x, unbiased); });
    add("depthwise/no_bias", [=](CaseBuilder& g, int x) { return depthwise(g, x, unbiased); });
    add("depthwise/multiplier", [](CaseBuilder& g, int x) { return depthwise(g, x, {.multiplier = 2}); });
    add("conv/groups", [](CaseBuilder& g, int x) { return conv(g, x, {.groups = 2}); });
    add("conv/run_time_bias",
        [](CaseBuilder& g, int x) { return conv(g, x, {.weights = {.bias = Operand::run_time}}); });
  }
}

// Adding 0 or multiplying by 1 still clamps, broadcasts and requantizes.
void add_neutral_operands(std::vector<Case>& all) {
  const Shape image{1, 3, 4, 5};
  for (const OpCode code : {OpCode::add, OpCode::sub, OpCode::mul, OpCode::div}) {
    const Subject subject(all, "pattern/constant", code == OpCode::div ? kFloatOnly : kActivations);
    const double neutral = code == OpCode::add || code == OpCode::sub ? 0 : 1;
    const auto add = [&](const char* variant, const Shape& shape, Activation activation, bool is_left, double last) {
      subject.add_sparingly(format("neutral/{}/{}", code, variant), [=](CaseBuilder& g) {
        const int x = g.input(image, code == OpCode::div && is_left ? Values{0.5, 2} : Values::within(2));
        const Values range = g.spanning(-2, 2);
        const Quantization& q = range.quantization;
        const auto stored = [&](int i) {
          const double real = i + 1 == shape.elements() ? last : neutral;
          return q.empty() ? real : real / q.scale() + q.zero_point();
        };
        const int constant = g.constant(array_of(*range.type, shape, stored), q);
        binary(g, code, is_left ? constant : x, is_left ? x : constant, activation, Values::within(2.5));
      });
    };
    add("plain", {}, Activation::none, false, neutral);
    add("left", {}, Activation::none, true, neutral);
    add("relu", {5}, Activation::relu, false, neutral);
    add("broadcasting", {2, 1, 1, 1}, Activation::none, false, neutral);
    add("but_the_last", image, Activation::none, false, 1.75);
  }
  for (const double exponent : {-2.0, -1.0, -0.5, 0.5, 1.0, 2.0, 3.0}) {
    Subject(all, "POW", kFloatOnly).add(format("exponent/{}", exponent), [=](CaseBuilder& g) {
      const int x = g.input(image, std::abs(exponent) < 1 ? Values{0.25, 3} : Values{-3, -0.25});
      binary(g, OpCode::pow, x, g.constant({}, {exponent, exponent}));
    });
  }
  for (const OpCode code : {OpCode::max_pool_2d, OpCode::average_pool_2d}) {
    Subject(all, to_string(code), kActivations).add("taps/1x1/relu", [=](CaseBuilder& g) {
      pool(g, code, g.input(image), {{1}}, Activation::relu);
    });
  }
}

// Compilers skip or compress the zeros of pruned weights. A channel whose weights are all zero still has its bias.
void add_pruned_weights(std::vector<Case>& all) {
  constexpr int kSize = 8;
  using Keeps = bool (*)(int output, int tap);
  const std::pair<const char*, Keeps> prunings[] = {
      {"outputs", [](int output, int) { return output % 3 == 1; }},
      {"taps", [](int, int tap) { return tap % 4 == 1; }},
      {"diagonal", [](int output, int tap) { return tap % kSize == output; }},
      {"two_in_four", [](int output, int tap) { return (tap + output) % 4 < 2; }}};
  for (const auto& pruning : prunings) {
    for (const OpCode code : {OpCode::conv_2d, OpCode::depthwise_conv_2d, OpCode::fully_connected}) {
      Subject(all, to_string(code), kActivations).add(format("pruned/{}", pruning.first), [=](CaseBuilder& g) {
        const bool is_depthwise = code == OpCode::depthwise_conv_2d;
        const int taps = is_depthwise ? 9 : code == OpCode::conv_2d ? 9 * kSize : 4 * kSize;
        Parameters given{.scales = std::vector(kSize, 1 / 200.0)};
        for (int i = 0; i < kSize * taps; ++i) {
          const bool is_kept = is_depthwise ? pruning.second(i % kSize, i / kSize) : pruning.second(i / taps, i % taps);
          given.filter.push_back(is_kept ? g.random().real(-0.5, 0.5) : 0);
        }
        for (int i = 0; i < kSize; ++i) given.bias.push_back(g.random().real(-1, 1));
        const Layer layer{.channels = kSize,
                          .weights = {.given = std::make_shared<Parameters>(given)},
                          .result = Values::within(is_depthwise ? 2 : 3)};
        const int x = g.input(code == OpCode::fully_connected ? Shape{5, taps} : Shape{1, 4, 5, kSize});
        if (code == OpCode::fully_connected) dense(g, x, layer);
        if (code == OpCode::conv_2d) conv(g, x, layer);
        if (is_depthwise) depthwise(g, x, layer);
      });
    }
  }
}

}  // namespace

void add_constant_rewrites(std::vector<Case>& all) {
  for (const auto add : {add_folded_nodes, add_normalizations, add_neutral_operands, add_pruned_weights}) add(all);
}

}  // namespace deputy::cases
