// Graphs that tempt a backend to merge nodes, next to those where it must not.
#include "deputy/cases/blocks.h"
#include "deputy/cases/catalog.h"

namespace deputy::cases {
namespace {

using enum OpCode;
using All = std::vector<Case>;
using Step = std::function<int(CaseBuilder&, int x)>;

struct Named {
  std::string name;
  Step step;
};

const Shape kImage{1, 6, 5, 5};

// What else needs the tensor between two nodes.
enum class Use { nothing, output, reader };

// Three cases: `first` and then `second`, with each use of the tensor between them.
void add_pair(const Subject& subject, const std::string& variant, const Step& first, const Step& second,
              const Values& values = {}) {
  for (const Use use : {Use::nothing, Use::output, Use::reader}) {
    const char* suffix = use == Use::nothing ? "" : use == Use::output ? "/also_an_output" : "/read_twice";
    subject.add(variant + suffix, [=](CaseBuilder& g) {
      const int between = first(g, g.input(kImage, values));
      second(g, between);
      if (use == Use::output) g.output(between);
      if (use == Use::reader) pool(g, max_pool_2d, between, {{1, 2}});
    });
  }
}

Step applying(OpCode code) {
  return [=](CaseBuilder& g, int x) { return unary(g, code, x); };
}

Step with_constant(OpCode code, const Shape& shape, bool constant_first = false) {
  return [=](CaseBuilder& g, int x) {
    const int constant = g.constant(shape);
    return constant_first ? binary(g, code, constant, x) : binary(g, code, x, constant);
  };
}

void add_padded(All& all) {
  const auto readers = [](Padding padding) {
    const Stencil s{.stride = {2}, .padding = padding};
    return std::vector<Named>{{"conv",
                               [=](CaseBuilder& g, int x) {
                                 return conv(g, x, {4, s});
                               }},
                              {"depthwise", [=](CaseBuilder& g, int x) { return depthwise(g, x, {.stencil = s}); }},
                              {"max_pool", [=](CaseBuilder& g, int x) { return pool(g, max_pool_2d, x, s); }},
                              {"average_pool", [=](CaseBuilder& g, int x) { return pool(g, average_pool_2d, x, s); }}};
  };
  const auto padding = [](const List& margins, std::optional<double> value = {}) -> Step {
    return [=](CaseBuilder& g, int x) { return cases::pad(g, x, margins, value); };
  };
  const List around{0, 0, 1, 1, 1, 1, 0, 0};
  const Values mostly_negative{-4, 1};  // so that a padded zero wins a maximum
  for (const Padding kind : kPaddings) {
    for (const Named& reader : readers(kind)) {
      const Subject subject(all, "pattern/pad_" + reader.name, kCommon);
      const auto add = [&](const std::string& variant, const Step& first) {
        subject.add(label(kind) + "/" + variant, [=, second = reader.step](CaseBuilder& g) {
          second(g, first(g, g.input(kImage, mostly_negative)));
        });
      };
      add_pair(subject, label(kind) + "/around", padding(around), reader.step, mostly_negative);
      add("at_the_end", padding({0, 0, 0, 1, 0, 2, 0, 0}));
      add("in_front", padding({0, 0, 2, 0, 3, 0, 0, 0}));
      add("channels_too", padding({0, 0, 1, 1, 1, 1, 1, 0}));
      add("with_a_value", padding(around, 0.75));
    }
  }
}

void add_epilogues(All& all) {
  const auto producers = [](Activation a) {
    return std::vector<Named>{
        {"conv", [=](CaseBuilder& g, int x) { return conv(g, x, {.channels = 5, .activation = a}); }},
        {"depthwise", [=](CaseBuilder& g, int x) { return depthwise(g, x, {.activation = a}); }},
        {"dense",
         [=](CaseBuilder& g, int x) { return dense(g, x, {.channels = 5, .activation = a, .keep_dims = true}); }},
        {"add", [=](CaseBuilder& g, int x) { return binary(g, add, x, g.input(kImage, Values::within(3)), a); }}};
  };
  const std::vector<Named> arithmetic{
      {"add_channels", with_constant(add, {5})},
      {"add_columns", with_constant(add, {5, 1})},  // has as many values as a bias
      {"mul_channels", with_constant(mul, {5})},
      {"mul_scalar", with_constant(mul, {})},
      {"sub_from_channels", with_constant(sub, {5}, true)},
      {"add_input", [](CaseBuilder& g, int x) { return binary(g, add, g.input(kImage), x, Activation::relu); }}};
  for (const Activation fused : {Activation::none, Activation::relu}) {
    const std::string prefix = fused == Activation::none ? "" : "after_relu/";
    for (const Named& producer : producers(fused)) {
      const Subject then_arithmetic(all, "pattern/" + producer.name + "_arithmetic", {kFloat32, kInt8});
      for (const Named& next : arithmetic) add_pair(then_arithmetic, prefix + next.name, producer.step, next.step);
      const Subject then_activation(all, "pattern/" + producer.name + "_activation", {kFloat32, kInt8});
      for (const OpCode code : {relu6, relu_n1_to_1, hard_swish, logistic}) {
        add_pair(then_activation, prefix + std::string(to_string(code)), producer.step, applying(code));
      }
    }
  }
}

void add_activation_chains(All& all) {
  const Subject subject(all, "pattern/two_activations", kCommon);
  const std::pair<OpCode, OpCode> chains[] = {{relu, relu_n1_to_1}, {relu_n1_to_1, relu6},    {relu6, relu},
                                              {tanh, relu},         {leaky_relu, leaky_relu}, {relu, logistic}};
  for (const auto& [first, second] : chains) {
    add_pair(subject, format("{}/{}", first, second), applying(first), applying(second),
             first == relu6 ? Values{-3, 8} : Values::within(2));
  }
  for (const OpCode gate : {logistic, tanh}) {
    Subject(all, "pattern/self_gate", kCommon).add(std::string(to_string(gate)), [=](CaseBuilder& g) {
      const int x = pointwise(g, g.input(kImage), 7);
      binary(g, mul, x, unary(g, gate, x));
    });
  }
}

void add_layouts(All& all) {
  const Subject transposed(all, "pattern/transposes", kCommon);
  const std::vector<Named> middles{{"nothing", [](CaseBuilder&, int x) { return x; }},
                                   {"relu", applying(relu)},
                                   {"add_last_axis", with_constant(add, {5})},
                                   {"softmax", [](CaseBuilder& g, int x) { return cases::softmax(g, x); }}};
  const Step to_planes = [](CaseBuilder& g, int x) { return cases::transpose(g, x, {0, 3, 1, 2}); };
  for (const Named& middle : middles) {
    for (const bool undoes : {true, false}) {
      const List order = undoes ? List{0, 2, 3, 1} : List{0, 3, 1, 2};
      add_pair(transposed, middle.name + (undoes ? "/and_back" : "/and_on"), to_planes,
               [=](CaseBuilder& g, int x) { return cases::transpose(g, middle.step(g, x), order); });
    }
    add_pair(
        {all, "pattern/reshapes", kCommon}, middle.name,
        [](CaseBuilder& g, int x) {
          return cases::reshape(g, x, {1, 3, 10, 5});
        },
        [=](CaseBuilder& g, int x) {
          return cases::reshape(g, middle.step(g, x), {2, 25, 3});
        });
  }
  Subject(all, "pattern/reshapes", kCommon).add("channel_shuffle", [](CaseBuilder& g) {
    const int groups = cases::reshape(g, pointwise(g, g.input(kImage), 6), {1, 6, 5, 2, 3});
    depthwise(g, cases::reshape(g, cases::transpose(g, groups, {0, 1, 2, 4, 3}), {1, 6, 5, 6}), {});
  });
  Subject(all, "pattern/reshapes", kCommon).add("flatten_for_dense", [](CaseBuilder& g) {
    dense(g, cases::reshape(g, pointwise(g, g.input({2, 3, 2, 4}), 5), {2, -1}), {});
  });
}

void add_conversion_chains(All& all) {
  const Subject subject(all, "pattern/quantize", kQuantized);
  const Values real = Values::plain(ElementType::float32, -2, 2);
  // The first range is the narrower, so that dropping its node drops a clamp.
  subject.add("there_and_back", [=](CaseBuilder& g) { convert(g, convert(g, g.input(kImage, real), {}), real); });
  subject.add("twice", [](CaseBuilder& g) {
    convert(g, convert(g, g.input(kImage, Values::within(2)), {}), Values::within(2));
  });
  subject.add("back_and_there",
              [=](CaseBuilder& g) { convert(g, convert(g, g.input(kImage), real), Values::within(1.5)); });
  subject.add("around_float_relu",
              [=](CaseBuilder& g) { convert(g, g.move({.code = relu}, {convert(g, g.input(kImage), real)}), {}); });
  subject.add("before_conv",
              [=](CaseBuilder& g) { conv(g, convert(g, g.input(kImage, real), Values::within(2)), {}); });
  add_pair(
      subject, "after_conv", [](CaseBuilder& g, int x) { return conv(g, x, {}); },
      [](CaseBuilder& g, int x) { return convert(g, x, Values::within(4)); });
}

void add_sharing(All& all) {
  for (const OpCode code : {add, mul, maximum}) {
    Subject(all, "pattern/same_operand", kActivations).add(std::string(to_string(code)), [=](CaseBuilder& g) {
      const int x = g.input(kImage);
      binary(g, code, x, x);
    });
  }
  const Subject same(all, "pattern/same_operand", {kFloat32, kInt8});
  same.add("CONCATENATION", [](CaseBuilder& g) { concatenate(g, List(3, g.input(kImage)), 3); });
  same.add("BATCH_MATMUL", [](CaseBuilder& g) {
    const int x = g.input({2, 5, 3});
    matmul(g, x, x, false, true);
  });
  same.add("constant", [](CaseBuilder& g) {
    const int constant = g.constant({5});
    binary(g, add, binary(g, mul, g.input(kImage), constant), constant);
  });

  // A backend that works in place must see that the operand is still needed.
  const std::vector<Named> writers{{"relu", applying(relu)},
                                   {"add", with_constant(add, {5})},
                                   {"reshape",
                                    [](CaseBuilder& g, int x) {
                                      return unary(g, relu, cases::reshape(g, x, {6, 5, 5}));
                                    }},
                                   {"depthwise", [](CaseBuilder& g, int x) { return depthwise(g, x, {}); }}};
  for (const Named& writer : writers) {
    const Subject subject(all, "pattern/shared_input", kCommon);
    subject.add(writer.name + "/also_an_output", [=](CaseBuilder& g) { writer.step(g, g.output(g.input(kImage))); });
    subject.add(writer.name + "/read_again", [=](CaseBuilder& g) {
      const int x = g.input(kImage);
      binary(g, sub, writer.step(g, x), x);
    });
  }
}

void add_networks(All& all) {
  const std::vector<Named> blocks{
      {"inverted_residual", inverted_residual},
      {"squeeze_excite", squeeze_excite},
      {"inception", inception},
      {"classifier", classifier},
      {"residual",
       [](CaseBuilder& g, int x) {
         const int channels = g.shape(x).back();
         const int first = conv(g, x, {.channels = channels, .activation = Activation::relu});
         return binary(g, add, conv(g, first, {.channels = channels}), x, Activation::relu);
       }},
      {"upsample_and_join", [](CaseBuilder& g, int x) {
         const int small = pool(g, max_pool_2d, x, {{2}, {2}});
         return pointwise(g, concatenate(g, {resize(g, resize_nearest_neighbor, small, {4, 6}), x}, 3), 5);
       }}};
  for (const int channels : {3, 8, 17}) {
    for (const int batch : {1, 2}) {
      const std::string variant = format("batch/{}/channels/{}", batch, channels);
      for (const Named& block : blocks) {
        Subject(all, "pattern/" + block.name, {kFloat32, kHalfWeights, kInt8, kUint8})
            .add(variant, [=](CaseBuilder& g) {
              block.step(g, g.input({batch, 4, 6, channels}));
            });
      }
      const Shape tokens{batch, 5, channels + 8};
      Subject(all, "pattern/layer_norm", kFloatOnly)
          .add(format("batch/{}/features/{}", batch, tokens[2]), [=](CaseBuilder& g) {
            layer_norm(g, g.input(tokens, {-1, 3}));
          });
      Subject(all, "pattern/attention", {kFloat32, kHalfWeights})
          .add(format("batch/{}/features/{}", batch, tokens[2]),
               [=](CaseBuilder& g) { attention(g, g.input(tokens)); });
    }
  }
}

}  // namespace

void add_patterns(All& all) {
  for (const auto add_some : {add_padded, add_epilogues, add_activation_chains, add_layouts, add_conversion_chains,
                              add_sharing, add_networks}) {
    add_some(all);
  }
}

}  // namespace deputy::cases
