#include "deputy/cases/catalog.h"

#include <algorithm>

namespace deputy::cases {

Shape shape_of_rank(int rank) {
  static const Shape shapes[] = {{}, {13}, {5, 7}, {3, 4, 5}, {2, 3, 4, 5}, {2, 3, 2, 4, 3}, {2, 3, 2, 3, 2, 3}};
  return shapes[rank];
}

Subject Subject::also(const Schemes& more) const {
  Subject wider = *this;
  wider.schemes_.insert(wider.schemes_.end(), more.begin(), more.end());
  return wider;
}

Subject Subject::only(const Schemes& wanted) const {
  Subject narrower = *this;
  std::erase_if(narrower.schemes_,
                [&](const Scheme& scheme) { return std::ranges::count(wanted, scheme.name, &Scheme::name) == 0; });
  return narrower;
}

void Subject::add(const std::string& variant, const Recipe& recipe, int invokes, Life life) const {
  const auto make = [recipe, invokes](CaseBuilder sketch) {
    recipe(sketch);
    return std::move(sketch).finish(invokes);
  };
  add_made(variant, make, life);
}

void Subject::add_sparingly(const std::string& variant, const Recipe& recipe) const {
  Subject some = *this;
  std::erase_if(some.schemes_, [&](const Scheme& scheme) {
    return scheme.name != kFloat32.name && scheme.name != kInt8.name &&
           choice_for(format("{}/{}/{}", name_, scheme.name, variant), 4) != 0;
  });
  some.add(variant, recipe);
}

int choice_for(std::string_view name, int count) { return Random(~Random::seed_of(name)).between(0, count - 1); }

void Subject::add_made(const std::string& variant, const std::function<Sample(CaseBuilder)>& make, Life life) const {
  const auto shared = std::make_shared<std::function<Sample(CaseBuilder)>>(make);
  for (const Scheme& scheme : schemes_) {
    Case& added = all_->emplace_back(Case{name_, std::string(scheme.name), variant, {}, life});
    added.make = [shared, scheme, seed = Random::seed_of(added.name())] {
      return (*shared)(CaseBuilder(scheme, seed));
    };
  }
}

Subject large(std::vector<Case>& all, std::string_view name, Schemes schemes) {
  return {all, format("large/{}", name), std::move(schemes)};
}

std::string label(const Shape& shape) { return shape.rank() == 0 ? "scalar" : join(shape, "x"); }
std::string label(const List& list) { return list.empty() ? "none" : join(list, "_"); }
std::string label(Pair pair) { return format("{}x{}", pair.y, pair.x); }
std::string label(Padding padding) { return padding == Padding::same ? "same" : "valid"; }

std::string label(Activation activation) {
  constexpr const char* kNames[] = {"none", "relu", "relu_n1_to_1", "relu6", "tanh"};
  return kNames[static_cast<int>(activation)];
}

void vary_weights(const Subject& subject, const Layer& base, const AddLayer& add) {
  const auto vary = [&](const Subject& some, const std::string& variant, const Weights& weights) {
    Layer layer = base;
    layer.weights = weights;
    add(some, variant, layer, {});
  };
  const Subject scaled = subject.only({kInt8, kInt16x8});
  const Subject feedable = subject.only(kActivations);
  vary(subject, "no_bias", {.bias = Operand::absent});
  vary(scaled, "per_tensor", {.per_channel = false});
  vary(scaled, "per_tensor/no_bias", {.bias = Operand::absent, .per_channel = false});
  vary(feedable, "run_time/weights", {.filter = Operand::run_time});
  vary(feedable, "run_time/bias", {.bias = Operand::run_time});
  vary(feedable, "run_time/both", {.filter = Operand::run_time, .bias = Operand::run_time});
  Layer narrow = base;
  narrow.result = Values::within(1);
  add(subject.only(kQuantized), "saturating", narrow, {});
  add(subject.only(kActivations), "positive_input", base, {0, 6});
  add(subject.only(kActivations), "negative_input", base, {-3, 0});
  for (const Activation activation : kClamps) {
    Layer layer = base;
    layer.activation = activation;
    add(subject, "activation/" + label(activation), layer, {});
    layer.weights.bias = Operand::absent;
    add(subject, "activation/" + label(activation) + "/no_bias", layer, {});
  }
}

void vary_extremes(const Subject& subject, const std::string& suffix, const Layer& base, const AddLayer& add) {
  Layer layer = base;
  constexpr std::pair<const char*, Draw> kEnds[] = {{"low", Draw::mostly_low}, {"high", Draw::mostly_high}};
  for (const auto& [input_end, input_draw] : kEnds) {
    for (const auto& [weight_end, weight_draw] : kEnds) {
      layer.weights = {.draw = weight_draw};
      add(subject.only({kInt8, kInt8x4, kUint8, kInt16x8}),
          format("extreme/{}_input/{}_weights/{}", input_end, weight_end, suffix), layer, {.draw = input_draw});
    }
    // This is a case of its own, because TFLite's quantization rules leave this value out.
    layer.weights = {.draw = Draw::mostly_low, .with_lowest = true};
    add(subject.only({kInt8}), format("extreme/{}_input/weights_-128/{}", input_end, suffix), layer,
        {.draw = input_draw});
  }
  layer.weights = {.draw = Draw::ends};
  add(subject.only(kQuantized), "extreme/both_ends/" + suffix, layer, {.draw = Draw::ends});

  // Past 65504, where float16 ends. The terms have one sign, so that none cancel.
  layer.weights = {.draw = Draw::mostly_high, .deviation = 1e5};
  add(subject.only(kFloatOnly), "large/sums/" + suffix, layer, {0, 300, Draw::mostly_high});
  add(subject.only(kFloatOnly), "large/input/" + suffix, layer, {0, 2e5, Draw::mostly_high});
}

std::vector<Case> all_cases() {
  std::vector<Case> all;
  for (const auto add : {add_convolutions,
                         add_matmuls,
                         add_pooling,
                         add_binary,
                         add_unary,
                         add_reductions,
                         add_conversions,
                         add_movement,
                         add_indexing,
                         add_recurrent,
                         add_broadcast_pairings,
                         add_thin_shapes,
                         add_far_values,
                         add_patterns,
                         add_operator_pairs,
                         add_twins,
                         add_merges,
                         add_constant_rewrites,
                         add_placements,
                         add_life,
                         add_large_dimensions,
                         add_large_sums,
                         add_large_recurrent,
                         add_large_partitions,
                         add_large_vision,
                         add_large_audio,
                         add_large_transformers}) {
    add(all);
  }
  return all;
}

}  // namespace deputy::cases
