// Values and scales far from the usual ones. Every true result is finite, but a careless formula's steps are not.
#include <algorithm>

#include "deputy/cases/operators.h"
#include "deputy/ops/normalization.h"
#include "deputy/ops/unary.h"

namespace deputy::cases {
namespace {

// An exponential overflows float16 at 11 and float32 at 89. A cube does at 41 and 7e12, and a square at 256 and 2e19.
constexpr std::array kReaches{1e-20, 1e-4, 15.0, 100.0, 1e3, 6e4, 1e10, 1e15, 1e30};

struct FarFunction {
  Node node;
  double least = 1;  // of the reaches; nearer to zero, most functions are within their bound of a constant
  double most = 1e30;
  bool is_positive = false;
  const char* prefix = "";
};

void add_far_functions(std::vector<Case>& all) {
  const auto plain = [](OpCode code) { return Node{.code = code}; };
  const FarFunction functions[] = {{plain(OpCode::abs)},
                                   {plain(OpCode::ceil), 0},
                                   {plain(OpCode::cos), 1, 100},
                                   {plain(OpCode::elu)},
                                   {plain(OpCode::floor), 0},
                                   {encode(ops::Gelu{})},
                                   {.node = encode(ops::Gelu{true}), .prefix = "approximate/"},
                                   {plain(OpCode::hard_swish)},
                                   {encode(ops::LeakyRelu{0.2f})},
                                   {plain(OpCode::log), 0, 1e30, true},
                                   {plain(OpCode::logistic)},
                                   {plain(OpCode::neg)},
                                   {plain(OpCode::relu)},
                                   {plain(OpCode::relu6)},
                                   {plain(OpCode::relu_0_to_1)},
                                   {plain(OpCode::relu_n1_to_1)},
                                   {plain(OpCode::round)},
                                   {plain(OpCode::rsqrt), 0, 1e30, true},
                                   {plain(OpCode::sign), 0},
                                   {plain(OpCode::sin), 1, 100},
                                   {plain(OpCode::sqrt), 1e-4, 1e30, true},
                                   {plain(OpCode::square), 1, 1e15},
                                   {plain(OpCode::tanh)},
                                   {encode(ops::Softmax{1})},
                                   {.node = encode(ops::Softmax{4}), .prefix = "beta/4/"},
                                   {plain(OpCode::log_softmax)},
                                   {encode(ops::L2Normalization{}), 1e-4, 1e15},
                                   {encode(ops::LocalResponseNormalization{2, 1.5f, 0.3f, 0.75f}), 1, 1e15}};
  for (const FarFunction& f : functions) {
    const auto add = [&](const std::string& variant, const Values& values) {
      Subject(all, f.node.op_name(), kFloatOnly)
          .add(format("far/{}{}", f.prefix, variant), [=, node = f.node](CaseBuilder& g) {
            g.move(node, {g.input({1, 3, 5, 7}, values)});
          });
    };
    for (const double reach : kReaches) {
      if (reach < f.least || reach > f.most) continue;
      add(format("reach/{}", reach), {f.is_positive ? reach / 100 : -reach, reach});
    }
    // Zero itself, the corners of piecewise functions, and the ties of rounding.
    if (!f.is_positive) add("halves", {.low = -6.5, .high = 6.5, .levels = 27});
  }
  const Subject exponential(all, "EXP", kFloatOnly);
  for (const Values& values : {Values{-100, 85}, Values{-200, 2, Draw::mostly_high}, Values{-1e30, 0, Draw::ends}}) {
    exponential.add(format("far/from/{}", values.low), [=](CaseBuilder& g) {
      unary(g, OpCode::exp, g.input({7, 9}, values));
    });
  }
}

// Attention adds a huge negative number to the scores that it masks.
void add_far_rows(std::vector<Case>& all) {
  for (const OpCode code : {OpCode::softmax, OpCode::log_softmax}) {
    const Subject subject(all, to_string(code), kFloatOnly);
    const Node node = code == OpCode::softmax ? encode(ops::Softmax{}) : Node{.code = code};
    subject.add("far/all_negative", [=](CaseBuilder& g) { g.move(node, {g.input({5, 9}, {-205, -200})}); });
    subject.add("far/rows_apart", [=](CaseBuilder& g) {
      const Placer by_row = [](int i, int, Random& random) {
        const int row = i / 9;
        return row * 0.245 + random.real(0, 0.01);
      };
      g.move(node, {g.input({5, 9}, Values::within(250), by_row)});
    });
    for (const double mask : {-1e4, -1e9}) {
      subject.add(format("far/masked/{}", mask), [=](CaseBuilder& g) {
        const Placer causal = [=](int i, int, Random& random) {
          return i % 9 > i / 9 ? 0 : 1 + random.real(0, 4) / mask;
        };
        g.move(node, {g.input({9, 9}, {mask, 2}, causal)});
      });
    }
  }
}

// A maximum that starts from a number which is not low enough shows where all values are lower.
void add_far_extrema(std::vector<Case>& all) {
  for (const double reach : {6e4, 1e10, 1e35}) {
    const std::string variant = format("far/reach/{}", reach);
    const Values low{-reach, -reach / 4}, high{reach / 4, reach};
    const Shape image{1, 4, 5, 3};
    Subject(all, "MAX_POOL_2D", kFloatOnly).add(variant, [=](CaseBuilder& g) {
      pool(g, OpCode::max_pool_2d, g.input(image, low), {});
    });
    for (const OpCode code : {OpCode::reduce_max, OpCode::reduce_min}) {
      Subject(all, to_string(code), kFloatOnly).add(variant, [=](CaseBuilder& g) {
        reduce(g, code, g.input(image, code == OpCode::reduce_max ? low : high), {3}, false);
      });
    }
  }
}

void add_far_operands(std::vector<Case>& all) {
  const auto add = [&](OpCode code, const std::string& variant, const Values& left, const Values& right) {
    Subject(all, to_string(code), kFloatOnly).add("far/" + variant, [=](CaseBuilder& g) {
      const List x{g.input({7, 9}, left), g.input({7, 9}, right)};
      binary(g, code, x[0], x[1]);
    });
  };
  const Values huge{1e29, 1e30}, tiny{1e-30, 1e-29}, whole{.low = -3, .high = 3, .levels = 7};
  for (const OpCode code : {OpCode::add, OpCode::maximum, OpCode::minimum, OpCode::div}) add(code, "huge", huge, huge);
  add(OpCode::sub, "huge", huge, {-1e30, -1e29});
  add(OpCode::mul, "huge_by_tiny", huge, tiny);
  add(OpCode::div, "tiny", tiny, tiny);
  add(OpCode::div, "negative_divisor", Values::within(8), {-2, -0.5});
  add(OpCode::squared_difference, "close", {1000, 1004}, {1000, 1004});
  // A power that is taken through a logarithm fails for these.
  add(OpCode::pow, "negative_base", {-3, -0.5}, whole);
  add(OpCode::pow, "zero_base", {.low = 0, .high = 2, .levels = 3}, {.low = 0, .high = 3, .levels = 4});
}

// Real models often have equal scales, for which backends have shortcuts, and ratios that need a shift to the left.
void add_scale_ratios(std::vector<Case>& all) {
  for (const ImageOperator& op : image_operators()) {
    constexpr std::array kRescaling{OpCode::add,        OpCode::sub,     OpCode::mul,   OpCode::mean,
                                    OpCode::prelu,      OpCode::relu,    OpCode::relu6, OpCode::leaky_relu,
                                    OpCode::hard_swish, OpCode::quantize};
    if (std::ranges::count(kRescaling, op.code) == 0) continue;
    const Subject subject = Subject(all, to_string(op.code), op.schemes).only(kQuantized);
    for (const float ratio : {0.25f, 0.5f, 1.f, 2.f, 8.f}) {
      for (const int shift : {0, 19}) {
        const std::string variant = format("{}output_scale/{}{}", op.name == "add_input" ? "two_inputs/" : "", ratio,
                                           shift == 0 ? "" : "/other_zero_point");
        (shift == 0 ? subject : subject.only(kCommon)).add_sparingly(variant, [=, apply = op.apply](CaseBuilder& g) {
          const int x = g.input({2, 2, 3, 7}, Values::within(2));
          Values result = g.like(x);
          result.quantization.scales[0] *= ratio;
          result.quantization.zero_points[0] += shift;
          g.give_next_node(result);
          apply(g, x);
        });
      }
    }
  }
}

}  // namespace

void add_far_values(std::vector<Case>& all) {
  for (const auto add : {add_far_functions, add_far_rows, add_far_extrema, add_far_operands, add_scale_ratios})
    add(all);
}

}  // namespace deputy::cases
