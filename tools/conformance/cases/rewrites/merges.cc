// Neighbours of one kind, which a compiler merges or cancels. Their order matters, and most only seem to cancel.
#include <algorithm>

#include "deputy/cases/catalog.h"
#include "deputy/ops/blocks.h"

namespace deputy::cases {
namespace {

using Link = std::function<int(CaseBuilder&, int x)>;

struct NamedLink {
  std::string name;
  Link apply;
};

// Each after each, itself included.
void add_all_orders(const Subject& subject, const std::string& kind, const Shape& shape,
                    const std::vector<NamedLink>& links, const Values& values = {}) {
  for (const NamedLink& first : links) {
    for (const NamedLink& second : links) {
      subject.add_sparingly(
          format("{}/{}/{}", kind, first.name, second.name),
          [=, a = first.apply, b = second.apply](CaseBuilder& g) { b(g, a(g, g.input(shape, values))); });
    }
  }
}

void add_merged_transposes(std::vector<Case>& all) {
  const Subject subject(all, "pattern/merge", kActivations);
  const auto links_of = [](const std::vector<List>& orders) {
    std::vector<NamedLink> links;
    links.reserve(orders.size());
    for (const List& order : orders)
      links.push_back({label(order), [=](CaseBuilder& g, int x) { return transpose(g, x, order); }});
    return links;
  };
  add_all_orders(subject, "transposes", {2, 3, 4}, links_of({{0, 2, 1}, {1, 0, 2}, {1, 2, 0}, {2, 0, 1}, {2, 1, 0}}));
  // In a cube, a wrong order still gives the right shape.
  add_all_orders(subject, "transposes", {3, 3, 3, 3},
                 links_of({{0, 3, 1, 2}, {0, 2, 3, 1}, {0, 2, 1, 3}, {0, 1, 3, 2}, {2, 0, 3, 1}}));
  for (const int adjoint : {0, 1}) {
    for (const int side : {0, 1, 2}) {
      for (const List& order : {List{0, 2, 1}, List{1, 0, 2}, List{2, 0, 1}}) {
        const char* place = side == 0 ? "left" : side == 1 ? "right" : "result";
        subject.only(kFloatAndInt8)
            .add(format("transpose_and_matmul/{}/{}{}", place, label(order), adjoint == 1 ? "/adjoint" : ""),
                 [=](CaseBuilder& g) {
                   List x{g.input({4, 4, 4}), g.input({4, 4, 4})};
                   if (side < 2) x[side] = transpose(g, x[side], order);
                   const int y = matmul(g, x[0], x[1], adjoint == 1 && side != 1, adjoint == 1 && side == 1);
                   if (side == 2) transpose(g, y, order);
                 });
      }
    }
  }
}

void add_merged_movement(std::vector<Case>& all) {
  using G = CaseBuilder;
  const Subject subject(all, "pattern/merge", kCommon);
  add_all_orders(subject, "margins", {1, 3, 12, 3},
                 {{"pad_front",
                   [](G& g, int x) {
                     return pad(g, x, {0, 0, 0, 0, 2, 0, 0, 0});
                   }},
                  {"pad_value",
                   [](G& g, int x) {
                     return pad(g, x, {0, 0, 1, 0, 1, 2, 0, 0}, 0.75);
                   }},
                  {"drop_front", [](G& g, int x) { return slice(g, x, 2, 2, g.shape(x)[2] - 2); }},
                  {"drop_back", [](G& g, int x) { return slice(g, x, 2, 0, g.shape(x)[2] - 2); }},
                  {"every_second", [](G& g, int x) { return stride_along(g, x, 2, 1, 2); }},
                  {"every_third", [](G& g, int x) { return stride_along(g, x, 2, 2, 3); }},
                  {"backwards", [](G& g, int x) { return stride_along(g, x, 2, -1, -1); }}});
  add_all_orders(subject.only(kFloatAndInt8), "reverses", {3, 3, 3},
                 {{"0", [](G& g, int x) { return reverse(g, x, {0}); }},
                  {"2", [](G& g, int x) { return reverse(g, x, {2}); }},
                  {"1_2", [](G& g, int x) {
                     return reverse(g, x, {1, 2});
                   }}});
  add_all_orders(subject, "blocks", {1, 4, 4, 16},
                 {{"to_space", [](G& g, int x) { return g.move(encode(ops::DepthToSpace{2}), {x}); }},
                  {"to_depth", [](G& g, int x) { return g.move(encode(ops::SpaceToDepth{2}), {x}); }},
                  {"reshape", [](G& g, int x) {
                     return reshape(g, x, {1, g.shape(x)[1] / 2, g.shape(x)[2] / 2, -1});
                   }}});
  const auto scaling = [](OpCode code, int times, int parts) {
    return [=](G& g, int x) {
      return resize(g, code, x, {g.shape(x)[1] * times / parts, g.shape(x)[2] * times / parts});
    };
  };
  add_all_orders(subject, "scalings", {1, 8, 4, 3},
                 {{"bilinear_up", scaling(OpCode::resize_bilinear, 2, 1)},
                  {"nearest_up", scaling(OpCode::resize_nearest_neighbor, 2, 1)},
                  {"nearest_down", scaling(OpCode::resize_nearest_neighbor, 1, 2)},
                  {"max_pool",
                   [](G& g, int x) {
                     return pool(g, OpCode::max_pool_2d, x, {{3}, {2}});
                   }},
                  {"average_pool", [](G& g, int x) {
                     return pool(g, OpCode::average_pool_2d, x, {{3}, {2}});
                   }}});
  // The first drops its axis, so the second's number means another one.
  const auto reducing = [](OpCode code, int axis) {
    return [=](G& g, int x) { return reduce(g, code, x, {axis}, false); };
  };
  add_all_orders(subject.only(kFloatAndInt8), "reductions", {3, 3, 3, 3},
                 {{"mean_1", reducing(OpCode::mean, 1)},
                  {"mean_2", reducing(OpCode::mean, 2)},
                  {"sum_0", reducing(OpCode::sum, 0)},
                  {"max_1", reducing(OpCode::reduce_max, 1)}});
}

void add_merged_joins(std::vector<Case>& all) {
  const Subject subject(all, "pattern/merge", kActivations);
  const Shape cube{2, 4, 4, 4};
  for (const int first : {0, 1, 3}) {
    for (const int second : {0, 1, 3}) {
      const std::string axes = format("/axes/{}_{}", first, second);
      for (const bool swaps : {false, true}) {
        subject.add_sparingly("split_and_join" + axes + (swaps ? "/swapped" : ""), [=](CaseBuilder& g) {
          List parts = split(g, g.input(cube), first, 2);
          if (swaps) std::ranges::reverse(parts);
          concatenate(g, parts, second);
        });
      }
      // The cut is not where the parts meet.
      subject.add_sparingly("join_and_split" + axes, [=](CaseBuilder& g) {
        const Values values = g.settle({});
        split(g, concatenate(g, {g.input(cube, values), g.input(cube, values), g.input(cube, values)}, first), second,
              2);
      });
      subject.add_sparingly("join_and_slice" + axes, [=](CaseBuilder& g) {
        const Values values = g.settle({});
        const int joined = concatenate(g, {g.input(cube, values), g.input(cube, values)}, first);
        slice(g, joined, second, 1, std::min(cube[second], g.shape(joined)[second] - 1));
      });
      subject.add_sparingly("joins" + axes, [=](CaseBuilder& g) {
        const Values values = g.settle({});
        const int inner = concatenate(g, {g.input(cube, values), g.input(cube, values)}, first);
        concatenate(g, {g.input(g.shape(inner), values), inner}, second);
      });
    }
  }
}

void add_merged_arithmetic(std::vector<Case>& all) {
  using G = CaseBuilder;
  const auto with = [](OpCode code, const Values& values, Activation activation = Activation::none) {
    return [=](G& g, int x) { return binary(g, code, x, g.constant({}, values), activation); };
  };
  std::vector<NamedLink> links{
      {"add", with(OpCode::add, {0.5, 1})},
      {"add_relu", with(OpCode::add, {0.5, 1}, Activation::relu)},
      {"sub", with(OpCode::sub, {0.2, 0.5})},
      {"sub_from",
       [](G& g, int x) {
         return binary(g, OpCode::sub, g.constant({}, {0.5, 1}), x);
       }},
      {"mul", with(OpCode::mul, {-2, -1.2})},
      {"mul_clamped", with(OpCode::mul, {0.5, 0.8}, Activation::relu_n1_to_1)},
      {"maximum",
       [](G& g, int x) { return binary(g, OpCode::maximum, x, g.constant({}, g.like(x).between(-0.5, -0.5))); }},
      {"minimum",
       [](G& g, int x) { return binary(g, OpCode::minimum, x, g.constant({}, g.like(x).between(0.9, 0.9))); }}};
  const Subject subject(all, "pattern/merge", kCommon);
  add_all_orders(subject, "arithmetic", {1, 3, 4, 5}, links, Values::within(2));
  const auto function = [](OpCode code) { return [=](G& g, int x) { return unary(g, code, x); }; };
  add_all_orders(subject.only(kFloatOnly), "signs", {1, 3, 4, 5},
                 {{"neg", function(OpCode::neg)},
                  {"abs", function(OpCode::abs)},
                  {"square", function(OpCode::square)},
                  {"floor", function(OpCode::floor)},
                  {"div", with(OpCode::div, {-2, -1.2})}},
                 Values::within(3));
  subject.only(kFloatOnly).add("signs/square/sqrt", [](G& g) {
    unary(g, OpCode::sqrt, unary(g, OpCode::square, g.input({7, 9})));
  });
  for (const Scheme& between : {kInt32, kBool}) {
    subject.only(kFloatOnly).add(format("casts/through_{}", between.name), [=](G& g) {
      const int x = g.input({7, 9}, {.low = -2.5, .high = 2.5, .levels = 5});
      g.add({.code = OpCode::cast}, {g.add({.code = OpCode::cast}, {x}, Values::plain(between.data))}, {});
    });
  }
}

// Converters write a dilated convolution in this way, and compilers put it together again.
void add_batched_dilations(std::vector<Case>& all) {
  const std::pair<List, List> choices[] = {{{2, 2, 2, 2}, {0, 0, 0, 0}},
                                           {{0, 0, 0, 0}, {0, 0, 0, 0}},
                                           {{4, 0, 1, 3}, {0, 0, 0, 0}},
                                           {{2, 2, 2, 2}, {1, 0, 0, 2}}};
  for (const auto& choice : choices) {
    for (const bool is_depthwise : {false, true}) {
      Subject(all, "pattern/merge", kCommon)
          .add(format("dilated_{}/margins/{}/crops/{}", is_depthwise ? "depthwise" : "conv", label(choice.first),
                      label(choice.second)),
               [=](CaseBuilder& g) {
                 const int batched = g.move(encode(ops::SpaceToBatchNd{}), {g.input({1, 6, 8, 3}), g.integers({2, 2}),
                                                                            g.integers(choice.first, {2, 2})});
                 const Layer layer{.stencil = {.padding = Padding::valid}};
                 const int y = is_depthwise ? depthwise(g, batched, layer) : conv(g, batched, layer);
                 g.move(encode(ops::BatchToSpaceNd{}), {y, g.integers({2, 2}), g.integers(choice.second, {2, 2})});
               });
    }
  }
}

}  // namespace

void add_merges(std::vector<Case>& all) {
  for (const auto add :
       {add_merged_transposes, add_merged_movement, add_merged_joins, add_merged_arithmetic, add_batched_dilations}) {
    add(all);
  }
}

}  // namespace deputy::cases
