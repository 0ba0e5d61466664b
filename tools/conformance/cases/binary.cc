#include "deputy/cases/catalog.h"

namespace deputy::cases {
namespace {

enum class Constant { neither, left, right };

struct Function {
  OpCode code;
  Schemes schemes;
  Values left;
  Values right;
  bool shares_quantization = false;
};

void add_one(const Subject& subject, const Function& f, const std::string& variant, const Shape& left,
             const Shape& right, Constant constant = Constant::neither, Activation activation = Activation::none) {
  subject.add(variant,
              [=, code = f.code, shares = f.shares_quantization, first = f.left, second = f.right](CaseBuilder& g) {
                const int a = constant == Constant::left ? g.constant(left, first) : g.input(left, first);
                const Values values = shares ? g.like(a) : second;
                const int b = constant == Constant::right ? g.constant(right, values) : g.input(right, values);
                binary(g, code, a, b, activation);
              });
}

// Each pair is tried both ways round.
using Broadcasts = std::vector<std::pair<Shape, Shape>>;

const Broadcasts kScalar{{{2, 3, 4, 5}, {}}};
const Broadcasts kOneSided{{{2, 3, 4, 5}, {5}}, {{3, 4, 5}, {4, 1}}};
const Broadcasts kTwoSided{{{2, 1, 4, 1}, {1, 3, 1, 5}}};
const Broadcasts kRarer{{{17}, {1}},
                        {{5, 7}, {5, 1}},
                        {{5, 1}, {7}},
                        {{4, 4, 4}, {4, 1, 1}},
                        {{3, 4, 5}, {3, 1, 5}},
                        {{2, 3, 4, 9}, {2, 1, 1, 9}},
                        {{1, 3, 4, 5}, {1, 3, 4, 1}},
                        {{2, 3, 4, 5}, {3, 4, 5}},
                        {{3, 4}, {1, 1, 3, 4}},
                        {{2, 1, 2, 1, 3}, {3, 1, 4, 3}},
                        {{2, 1, 2, 1, 2, 3}, {3, 1, 2, 1, 3}}};

void add_broadcasts(const Subject& subject, const Function& f, const Broadcasts& pairs) {
  for (const auto& [large, small] : pairs) {
    add_one(subject, f, format("broadcast/{}_with_{}", label(large), label(small)), large, small);
    if (f.code == OpCode::prelu) continue;
    add_one(subject, f, format("broadcast/{}_with_{}", label(small), label(large)), small, large);
  }
}

void add_ranks(const Subject& subject, const Function& f) {
  for (int rank = 0; rank <= 6; ++rank) {
    add_one(subject, f, format("rank/{}", rank), shape_of_rank(rank), shape_of_rank(rank));
  }
}

void add_basics(const Subject& subject, const Function& f) {
  add_ranks(subject, f);
  const bool takes_scalars = f.code != OpCode::logical_and && f.code != OpCode::logical_or;  // one would decide all
  if (takes_scalars) add_broadcasts(subject, f, kScalar);
  add_broadcasts(subject, f, kOneSided);
  if (f.code != OpCode::prelu) add_broadcasts(subject, f, kTwoSided);
  const Shape image{1, 3, 4, 5};
  for (const Shape& shape : {Shape{}, Shape{5}, image}) {
    if (shape.rank() == 0 && !takes_scalars) continue;
    add_one(subject, f, "constant/right/" + label(shape), image, shape, Constant::right);
    if (f.code != OpCode::prelu) add_one(subject, f, "constant/left/" + label(shape), shape, image, Constant::left);
  }
}

void add_arithmetic(const Subject& subject, const Function& f) {
  add_basics(subject, f);
  add_broadcasts(subject, f, kRarer);
  for (const int size : kAwkwardSizes) {
    add_one(subject, f, format("channels/{}", size), {1, 3, 2, size},
            size % 2 == 0 ? Shape{size} : Shape{1, 3, 2, size});
  }
  const bool is_sum = f.code == OpCode::add || f.code == OpCode::sub;
  const auto with = [&](const Values& left, const Values& right) { return Function{f.code, {}, left, right}; };
  for (const Activation activation : kClamps) {
    const double reach = deviation_for(activation) * 1.5;
    const Function loud = with(Values::within(reach), is_sum ? Values::within(reach) : Values{0.5, 2});
    const std::string name = "activation/" + label(activation);
    const Subject real = subject.only(kActivations);
    add_one(real, loud, name, {1, 4, 5, 5}, {1, 4, 5, 5}, Constant::neither, activation);
    add_one(real, loud, name + "/broadcast", {1, 4, 5, 5}, {5}, Constant::right, activation);
  }
  const Shape shape{7, 9};
  add_one(subject.only(kFloatOnly), with({1e5, 3e5}, is_sum ? Values{1e4, 5e4} : Values{0.5, 2}), "large/input", shape,
          shape);
  if (f.code == OpCode::div) return;
  add_one(subject.only({kInt32}), with(Values::within(is_sum ? 1e7 : 4e3), Values::within(4e3)), "large", shape, shape);
  const Subject quantized = subject.only(kQuantized);
  add_one(quantized, with(Values::within(8), Values::within(0.5)), "scales/left_larger", shape, shape);
  add_one(quantized, with(Values::within(0.5), Values::within(8)), "scales/right_larger", shape, shape);
  quantized.add("saturating", [=, code = f.code](CaseBuilder& g) {
    const List x{g.input(shape), g.input(shape)};
    binary(g, code, x[0], x[1], Activation::none, Values::within(is_sum ? 0.8 : 0.4));
  });
  add_one(quantized, with({0, 6}, {-2, 0}), "zero_points/at_the_ends", shape, shape);
  add_one(quantized, with({.draw = Draw::ends}, {}), "extreme/left", shape, shape);
  add_one(quantized, with({}, {.draw = Draw::ends}), "extreme/right", shape, shape);
}

void add_selects(const Subject& subject, OpCode code) {
  const auto add = [&](const std::string& variant, const Shape& condition, const Shape& a, const Shape& b) {
    subject.add(variant, [=](CaseBuilder& g) {
      const Values values = g.settle({});
      const List inputs{g.input(condition, Values::plain(ElementType::boolean)), g.input(a, values),
                        g.input(b, values)};
      g.add({.code = code}, inputs, values);
    });
  };
  for (int rank = 1; rank <= 5; ++rank) {
    add(format("rank/{}", rank), shape_of_rank(rank), shape_of_rank(rank), shape_of_rank(rank));
  }
  add("condition/scalar", {}, {4, 5}, {4, 5});
  add("condition/rank_1", {6}, {6, 6}, {6, 6});  // SELECT aligns it at the front, SELECT_V2 at the back
  if (code == OpCode::select) return;
  add("broadcast/scalar_else", {3, 4, 5}, {3, 4, 5}, {});
  add("broadcast/all", {3, 1, 5}, {4, 1}, {3, 1, 1});
}

}  // namespace

void add_binary(std::vector<Case>& all) {
  using enum OpCode;
  const auto subject = [&](const Function& f) { return Subject(all, to_string(f.code), f.schemes); };
  const Values dividend = Values::within(8);
  const Values divisor{0.5, 2};
  for (const Function& f : {Function{add, kNumbers}, Function{sub, kNumbers}, Function{mul, kNumbers},
                            Function{div, {kFloat32, kUint8, kInt32}, dividend, divisor}}) {
    add_arithmetic(subject(f), f);
    if (f.code != div) add_one(Subject(all, to_string(f.code), {kInt64}), f, "rank/2", {5, 7}, {5, 7});
  }
  for (const Function& f : {Function{maximum, kNumbers, {}, {}, true}, Function{minimum, kNumbers, {}, {}, true},
                            Function{squared_difference, {kFloat32, kInt8}}, Function{prelu, kCommon}}) {
    add_basics(subject(f), f);
    for (const int size : {3, 8, 17, 33}) {
      add_one(subject(f), f, format("channels/{}", size), {1, 3, 2, size}, {1, 1, size}, Constant::right);
    }
  }
  std::vector<Function> rest{{pow, kFloatOnly, {0.25, 3}, {-2, 2}},
                             {floor_div, {kFloat32, kInt32}, dividend, divisor},
                             {floor_mod, {kFloat32, kInt32}, dividend, {-2, -0.5}},

                             {bitwise_xor, {kInt32}, Values::within(1e8), Values::within(1e8)},
                             {right_shift, {kInt32}, Values::within(1e8), {0, 2}},
                             {logical_and, {kBool}},
                             {logical_or, {kBool}}};
  for (const OpCode code : {equal, not_equal, less, less_equal, greater, greater_equal}) {
    // Few levels, so that equal values meet.
    rest.push_back({code, {kFloat32, kInt8, kInt32}, {.levels = 3}, {}, true});
  }
  for (const Function& f : rest) add_basics(subject(f), f);
  const Function angle{atan2, kFloatOnly, {0.1, 2}, {-2, 2}};  // LiteRT does not broadcast it
  add_ranks(subject(angle), angle);
  add_selects({all, "SELECT", {kFloat32, kInt8, kInt32}}, select);
  add_selects({all, "SELECT_V2", {kFloat32, kInt8, kInt32}}, select_v2);
  for (const int count : {2, 3, 5}) {
    Subject(all, "ADD_N", {kFloat32, kInt32}).add(format("inputs/{}", count), [=](CaseBuilder& g) {
      List terms;
      for (int i = 0; i < count; ++i) terms.push_back(g.input({3, 4, 5}));
      g.move({.code = add_n}, terms);
    });
  }
}

}  // namespace deputy::cases
