#include "deputy/ops/unary.h"

#include "deputy/cases/catalog.h"

namespace deputy::cases {
namespace {

struct UnaryFunction {
  OpCode code;
  Schemes schemes;
  Values domain = Values::within(4);
  std::optional<Values> far;  // where float16, or a careless exponential, overflows
};

void add_function(std::vector<Case>& all, const UnaryFunction& f) {
  const Subject subject(all, to_string(f.code), f.schemes);
  const auto add = [code = f.code](const Subject& some, const std::string& variant, const Shape& shape,
                                   const Values& values) {
    some.add(variant, [=](CaseBuilder& g) { unary(g, code, g.input(shape, values)); });
  };
  for (int rank = 0; rank <= 6; ++rank) add(subject, format("rank/{}", rank), shape_of_rank(rank), f.domain);
  for (const int size : {1, 3, 4, 8, 17, 33}) add(subject, format("channels/{}", size), {1, 3, 5, size}, f.domain);
  Values sweep = f.domain;
  sweep.draw = Draw::distinct;
  add(subject, "whole_range", {1031}, sweep);  // has every 8-bit value
  if (f.far) add(subject.only(kFloatOnly), "large", {7, 9}, *f.far);
}

}  // namespace

void add_unary(std::vector<Case>& all) {
  using enum OpCode;
  const Schemes signs{kFloat32, kInt8, kInt16x8};
  const Values usual = Values::within(4);
  const Values huge = Values::within(3e5);
  const Values positive{0.2, 16};
  const Values huge_positive{1e5, 1e7};
  const UnaryFunction functions[] = {
      {abs, {kFloat32, kInt8, kInt16x8, kInt32}, usual, huge},
      {ceil, kFloatOnly, usual, huge},
      {cos, kFloatOnly},
      {elu, {kFloat32, kInt8}, usual, Values::within(200)},
      {exp, signs, {-3, 1.7}, Values{11, 14}},
      {floor, kFloatOnly, usual, huge},
      {gelu, kCommon, usual, Values::within(200)},
      {hard_swish, kCommon, Values::within(5), huge},
      {leaky_relu, kActivations, usual, huge},
      {log, signs, positive, huge_positive},
      {logical_not, {kBool}},
      {logistic, kActivations, Values::within(5), Values::within(120)},
      {neg, {kFloat32, kInt32}, usual, huge},
      {relu, kActivations, usual, huge},
      {relu6, kActivations, {-3, 8}},
      {relu_0_to_1, kCommon, {-0.5, 1.5}},
      {relu_n1_to_1, kCommon, Values::within(1.5)},
      {round, kFloatOnly, usual, huge},
      {rsqrt, signs, {0.5, 8}, huge_positive},
      {sign, {kFloat32, kInt32}},
      {sin, kFloatOnly},
      {sqrt, kFloatOnly, positive, huge_positive},
      {square, kFloatOnly, usual, Values::within(1e3)},
      {tanh, kActivations, Values::within(2.5), Values::within(60)},
  };
  for (const UnaryFunction& f : functions) add_function(all, f);

  const auto add_node = [&](const Schemes& schemes, const std::string& variant, const Node& node) {
    Subject(all, node.op_name(), schemes).add(variant, [=](CaseBuilder& g) {
      unary(g, node, g.input({1, 5, 6, 7}, usual));
    });
  };
  for (const float alpha : {0.f, 0.01f, 0.5f, 1.5f, -0.5f}) {
    add_node(kActivations, format("alpha/{}", alpha), encode(ops::LeakyRelu{alpha}));
  }
  add_node(kCommon, "approximate", encode(ops::Gelu{true}));
}

}  // namespace deputy::cases
