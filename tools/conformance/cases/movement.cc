// Operators that move stored values by their attributes and constant operands.
#include <algorithm>
#include <numeric>

#include "deputy/cases/catalog.h"
#include "deputy/ops/blocks.h"
#include "deputy/ops/expansion.h"
#include "deputy/ops/layout.h"
#include "deputy/ops/reshape.h"
#include "deputy/ops/slicing.h"

namespace deputy::cases {
namespace {

using All = std::vector<Case>;

const Schemes kMovable{kFloat32, kInt8, kUint8, kInt16x8, kInt32, kBool};
const Schemes kUsual{kFloat32, kInt8, kInt32};

struct Listed {
  List values;
  std::optional<Shape> shape;
};

Listed pairs(const List& values) { return {values, Shape{static_cast<int32_t>(values.size() / 2), 2}}; }

// A node that takes a tensor and then lists of integers.
void add_move(All& all, const Schemes& schemes, const Node& node, const std::string& variant, const Shape& shape,
              const std::vector<Listed>& lists = {}, Operand operand = Operand::constant) {
  Subject(all, node.op_name(), schemes).add(variant, [=](CaseBuilder& g) {
    List inputs{g.input(shape)};
    for (const Listed& list : lists) {
      inputs.push_back(list.shape ? g.integers(list.values, *list.shape) : g.integers(list.values));
      if (operand == Operand::run_time) g.at_run_time(inputs.back());
    }
    g.move(node, inputs);
  });
}

void add_reshapes(All& all) {
  const Shape image{2, 3, 4, 5};
  for (const List& to :
       {List{-1}, {2, -1}, {6, 4, 5}, {2, 12, 5}, {1, 5, 4, 6}, {2, 3, 5, 4}, {2, 1, 3, 2, 10}, {2, 3, 2, 2, 1, 5}}) {
    add_move(all, kMovable, encode(ops::Reshape{{to.begin(), to.end()}}), "to/" + label(to), image, {{to}});
  }
  add_move(all, kUsual, encode(ops::Reshape{}), "to/scalar", {1, 1}, {{}});
  add_move(all, kUsual, encode(ops::Reshape{}), "from/scalar", {}, {{{1, 1}}});
  add_move(all, kUsual, encode(ops::Reshape{}), "from/rank_1", {60}, {{{1, 3, 4, 5}}});
  add_move(all, kUsual, encode(ops::Reshape{{4, 30}}), "by_attribute", image);
  add_move(all, kUsual, encode(ops::Reshape{}), "run_time", image, {{{4, 30}}}, Operand::run_time);
  for (const List& axes : {List{}, {0}, {2}, {0, -1}}) {
    add_move(all, kNumbers, encode(ops::Squeeze{{axes.begin(), axes.end()}}), "axes/" + label(axes), {1, 4, 1, 5, 1});
  }
  for (const int axis : {0, 1, 3, -1, -3}) {
    add_move(all, kUsual, encode(ops::ExpandDims{}), format("axis/{}", axis), {3, 4, 5}, {{{axis}}});
  }
}

void add_transposes(All& all) {
  const Node node = encode(ops::Transpose{});
  for (int rank = 1; rank <= 4; ++rank) {
    List order(rank);
    std::iota(order.begin(), order.end(), 0);
    do {
      add_move(all, rank < 4 ? kMovable : kCommon, node, "order/" + label(order), shape_of_rank(rank), {{order}});
    } while (std::next_permutation(order.begin(), order.end()));
  }
  for (const List& order : {List{4, 3, 2, 1, 0}, {0, 2, 1, 4, 3}, {0, 1, 3, 2, 4, 5}, {5, 0, 3, 1, 4, 2}}) {
    add_move(all, kNumbers, node, "order/" + label(order), shape_of_rank(static_cast<int>(order.size())), {{order}});
  }
  for (const Shape& shape : {Shape{4, 4}, {8, 8}, {16, 16}, {17, 33}, {31, 9}, {1, 7}, {65, 3}}) {
    add_move(all, kActivations, node, "matrix/" + label(shape), shape, {{{1, 0}}});
  }
  add_move(all, kUsual, node, "run_time", {3, 4, 5}, {{{2, 0, 1}}}, Operand::run_time);
}

void add_pads(All& all) {
  const List margins[] = {{2, 3},
                          {1, 0, 0, 2},
                          {0, 0, 2, 1, 0, 0},
                          {1, 2, 0, 1, 3, 0},
                          {0, 0, 1, 1, 1, 1, 0, 0},
                          {0, 0, 0, 1, 0, 1, 0, 0},
                          {0, 0, 2, 0, 1, 3, 0, 0},
                          {0, 0, 0, 0, 0, 0, 0, 3},
                          {0, 0, 0, 0, 0, 0, 4, 1},
                          {1, 0, 0, 0, 0, 0, 0, 0},
                          {0, 0, 0, 0, 0, 0, 0, 0},
                          {0, 0, 1, 0, 0, 0, 2, 0, 0, 1}};
  for (const List& margin : margins) {
    const Shape shape = shape_of_rank(static_cast<int>(margin.size() / 2));
    const std::string variant = "margins/" + label(margin);
    add_move(all, kNumbers, encode(ops::Pad{}), variant, shape, {pairs(margin)});
    Subject(all, "PADV2", kNumbers).add(variant, [=](CaseBuilder& g) { pad(g, g.input(shape), margin, 0.75); });
    using Mode = ops::MirrorPad::Mode;
    add_move(all, kCommon, encode(ops::MirrorPad{Mode::reflect}), "reflect/" + variant, shape, {pairs(margin)});
    add_move(all, kCommon, encode(ops::MirrorPad{Mode::symmetric}), "symmetric/" + variant, shape, {pairs(margin)});
  }
  add_move(all, kUsual, encode(ops::Pad{}), "run_time", {5, 7}, {pairs({1, 0, 0, 2})}, Operand::run_time);
}

void add_slices(All& all) {
  const std::pair<List, List> slices[] = {{{3}, {7}},
                                          {{1, 2}, {3, -1}},
                                          {{1, 0, 0}, {2, 4, 5}},
                                          {{0, 1, 2}, {3, 2, 3}},
                                          {{0, 1, 1, 0}, {2, 2, 2, 5}},
                                          {{0, 0, 0, 1}, {-1, -1, -1, 3}},
                                          {{0, 0, 0, 4}, {2, 3, 4, 1}},
                                          {{1, 0, 0, 0}, {1, 3, 4, 5}},
                                          {{0, 0, 0, 0}, {2, 3, 4, 5}},
                                          {{0, 1, 0, 1, 1}, {2, 2, 2, 3, 2}}};
  for (const auto& [begin, size] : slices) {
    add_move(all, kMovable, encode(ops::Slice{}), format("from/{}/size/{}", label(begin), label(size)),
             shape_of_rank(static_cast<int>(begin.size())), {{begin}, {size}});
  }
  add_move(all, kUsual, encode(ops::Slice{}), "run_time", {5, 7}, {{{1, 2}}, {{3, 4}}}, Operand::run_time);

  const auto strided = [&](const std::string& variant, const ops::StridedSlice& op, const Shape& shape,
                           const List& begin, const List& end, const List& strides) {
    add_move(all, kMovable, encode(op), variant, shape, {{begin}, {end}, {strides}});
  };
  const Shape image{2, 5, 6, 7};
  const List ones{1, 1, 1, 1};
  strided("crop", {}, image, {0, 1, 2, 0}, {2, 4, 5, 7}, ones);
  strided("channels", {}, image, {0, 0, 0, 2}, {2, 5, 6, 5}, ones);
  strided("negative_indices", {}, image, {0, -4, 1, -5}, {2, -1, -2, 7}, ones);
  strided("end_past_the_size", {}, image, {0, 1, 0, 3}, {9, 99, 6, 8}, ones);
  strided("strides/pixels", {}, image, {0, 1, 0, 0}, {2, 5, 6, 7}, {1, 2, 2, 1});
  strided("strides/channels", {}, image, {0, 0, 0, 1}, {2, 5, 6, 7}, {1, 1, 1, 3});
  strided("strides/negative", {}, image, {0, 4, 0, 6}, {2, 0, 6, 1}, {1, -1, 1, -2});
  strided("begin_mask", {.begin_mask = 0b0110}, image, {1, 2, 3, 4}, {2, 4, 5, 7}, ones);
  strided("end_mask", {.end_mask = 0b1010}, image, {0, 2, 3, 4}, {2, 3, 5, 5}, ones);
  strided("masks/reversed", {15, 15}, image, {0, 0, 0, 0}, {0, 0, 0, 0}, {1, 1, -1, -1});
  strided("shrink/inner", {.shrink_axis_mask = 0b0010}, image, {0, 3, 0, 0}, {2, 4, 6, 7}, ones);
  strided("shrink/ends", {.shrink_axis_mask = 0b1001}, image, {1, 0, 0, -1}, {2, 5, 6, 0}, ones);
  strided("ellipsis", {.ellipsis_mask = 1}, image, {0, 2}, {0, 5}, {1, 1});
  strided("new_axis", {.new_axis_mask = 0b010}, {5, 7}, {1, 0, 2}, {4, 0, 6}, {1, 1, 1});
  strided("offset", {.offset = true}, {5, 7}, {1, 2}, {3, 4}, {1, 1});
  strided("rank/1", {}, {33}, {2}, {31}, {2});
  strided("rank/3", {}, {3, 4, 5}, {1, 0, 1}, {3, 4, 5}, {1, 2, 1});
  strided("rank/5", {}, shape_of_rank(5), {0, 1, 0, 0, 1}, {2, 3, 2, 4, 3}, {1, 1, 1, 2, 1});
}

Shape with_size(Shape shape, int axis, int size) {
  shape[(axis + shape.rank()) % shape.rank()] = size;
  return shape;
}

void add_joins(All& all) {
  const Subject concatenation(all, "CONCATENATION", kMovable);
  const auto join_along = [](const Shape& shape, int axis, const List& sizes, int constant_part = -1) {
    return [=](CaseBuilder& g) {
      const Values values = g.settle({});
      List parts;
      for (const int size : sizes) {
        const Shape part = with_size(shape, axis, size);
        parts.push_back(std::ssize(parts) == constant_part ? g.constant(part, values) : g.input(part, values));
      }
      concatenate(g, parts, axis);
    };
  };
  for (int rank = 1; rank <= 5; ++rank) {
    for (int axis = -1; axis < rank; ++axis) {
      concatenation.add(format("rank/{}/axis/{}", rank, axis), join_along(shape_of_rank(rank), axis, {3, 2}));
    }
  }
  for (const List& sizes : {List{5}, {4, 4}, {8, 16}, {1, 1, 1}, {4, 3, 17}, {3, 4, 8, 1}, {2, 1, 4, 3, 5, 2, 1}}) {
    concatenation.add("channels/" + label(sizes), join_along({1, 3, 2, 1}, 3, sizes));
  }
  concatenation.add("constant_part", join_along({1, 3, 2, 1}, 3, {3, 4, 2}, 1));
  concatenation.only({kUint8}).add("scales/differ", [](CaseBuilder& g) {
    concatenate(g, {g.input({3, 9}, Values::within(2)), g.input({3, 7}), g.input({3, 4}, {0, 1.5})}, 1);
  });
  for (const int rank : {0, 1, 3}) {
    for (int axis = -1; axis <= rank; ++axis) {
      Subject(all, "PACK", kNumbers).add(format("rank/{}/axis/{}", rank, axis), [=](CaseBuilder& g) {
        const Values values = g.settle({});
        const Shape shape = shape_of_rank(rank);
        g.move(encode(ops::Pack{3, axis}), {g.input(shape, values), g.input(shape, values), g.input(shape, values)});
      });
    }
  }
}

void add_splits(All& all) {
  for (const int rank : {1, 3, 4}) {
    for (int axis = -1; axis < rank; ++axis) {
      const std::string variant = format("rank/{}/axis/{}", rank, axis);
      const Shape shape = shape_of_rank(rank);
      const int count = 2 + (axis + 1) % 3;
      Subject(all, "SPLIT", kNumbers).add(variant, [=](CaseBuilder& g) {
        const int x = g.input(with_size(shape, axis, 12));
        g.add_node(encode(ops::Split{count}), {g.integers({axis}, {}), x}, std::vector(count, g.like(x)));
      });
      Subject(all, "SPLIT_V", kUsual).add(variant, [=](CaseBuilder& g) {
        const int x = g.input(with_size(shape, axis, 12));
        g.add_node(encode(ops::SplitV{3}), {x, g.integers({4, -1, 3}), g.integers({axis}, {})},
                   std::vector(3, g.like(x)));
      });
      Subject(all, "UNPACK", kNumbers).add(variant, [=](CaseBuilder& g) {
        const int x = g.input(with_size(shape, axis, count));
        g.add_node(encode(ops::Unpack{count, axis}), {x}, std::vector(count, g.like(x)));
      });
    }
  }
}

// More operands than a device has bindings. The parts differ in size, so that each has an offset of its own.
void add_many_operands(All& all) {
  for (const int count : {5, 9, 17, 33}) {
    for (const int axis : {0, 1, 3}) {
      const std::string variant = format("parts/{}/axis/{}", count, axis);
      const Shape shape{2, 3, 2, 5};
      List sizes(count);
      for (int i = 0; i < count; ++i) sizes[i] = 1 + i * i % 5;
      Subject(all, "CONCATENATION", kActivations).add_sparingly(variant, [=](CaseBuilder& g) {
        const Values values = g.settle({});
        List parts;
        for (const int size : sizes) parts.push_back(g.input(with_size(shape, axis, size), values));
        concatenate(g, parts, axis);
      });
      Subject(all, "PACK", kActivations).add_sparingly(variant, [=](CaseBuilder& g) {
        const Values values = g.settle({});
        List parts(count);
        for (int32_t& part : parts) part = g.input({3, 2, 5}, values);
        g.move(encode(ops::Pack{count, axis}), parts);
      });
      Subject(all, "SPLIT_V", kFloatAndInt8).add(variant, [=](CaseBuilder& g) {
        const int x = g.input(with_size(shape, axis, std::accumulate(sizes.begin(), sizes.end(), 0)));
        g.add_node(encode(ops::SplitV{count}), {x, g.integers(sizes), g.integers({axis}, {})},
                   std::vector(count, g.like(x)));
      });
      Subject(all, "UNPACK", kActivations).add_sparingly(variant, [=](CaseBuilder& g) {
        const int x = g.input(with_size(shape, axis, count));
        g.add_node(encode(ops::Unpack{count, axis}), {x}, std::vector(count, g.like(x)));
      });
    }
  }
}

void add_blocks(All& all) {
  for (const int block : {2, 3}) {
    for (const int channels : {1, 3, 4, 9}) {
      const std::string variant = format("block/{}/channels/{}", block, channels);
      add_move(all, kCommon, encode(ops::DepthToSpace{block}), variant, {2, 2, 3, channels * block * block});
      add_move(all, kCommon, encode(ops::SpaceToDepth{block}), variant, {2, 2 * block, 3 * block, channels});
    }
  }
  const std::pair<List, List> blockings[] = {{{2, 2}, {0, 0, 0, 0}}, {{2, 3}, {1, 1, 0, 3}}, {{3, 1}, {2, 0, 0, 1}}};
  for (const auto& [block, margins] : blockings) {
    const std::string variant = format("block/{}/margins/{}", label(block), label(margins));
    add_move(all, kCommon, encode(ops::SpaceToBatchNd{}), variant, {2, 4, 6, 3}, {{block}, pairs(margins)});
    add_move(all, kCommon, encode(ops::BatchToSpaceNd{}), variant, {12, 2, 3, 3}, {{block}, pairs(margins)});
  }
  add_move(all, kCommon, encode(ops::SpaceToBatchNd{}), "rank/3", {2, 5, 3}, {{{2}}, pairs({0, 1})});
  add_move(all, kCommon, encode(ops::BatchToSpaceNd{}), "rank/3", {4, 3, 3}, {{{2}}, pairs({0, 1})});
}

void add_repeats(All& all) {
  for (const List& times : {List{3}, {2, 3}, {1, 3, 1}, {1, 1, 1, 3}, {2, 1, 2, 1}}) {
    add_move(all, kUsual, encode(ops::Tile{}), "times/" + label(times), shape_of_rank(static_cast<int>(times.size())),
             {{times}});
  }
  for (const Shape& from : {Shape{5}, {4, 1}, {3, 1, 5}, {2, 1, 4, 1}}) {
    add_move(all, kUsual, encode(ops::BroadcastTo{}), "from/" + label(from), from, {{{2, 3, 4, 5}}});
  }
  for (const List& axes : {List{0}, {1}, {3}, {-2}, {1, 2}}) {
    add_move(all, kUsual, encode(ops::ReverseV2{}), "axes/" + label(axes), shape_of_rank(4), {{axes}});
  }
  add_move(all, {kFloat32, kInt32}, encode(ops::ReverseSequence{1, 0}), "batch_major", {3, 4, 5}, {{{4, 1, 3}}});
  add_move(all, {kFloat32, kInt32}, encode(ops::ReverseSequence{0, 1}), "time_major", {3, 4, 5}, {{{3, 1, 2, 3}}});
}

}  // namespace

void add_movement(All& all) {
  for (const auto add : {add_reshapes, add_transposes, add_pads, add_slices, add_joins, add_splits, add_many_operands,
                         add_blocks, add_repeats}) {
    add(all);
  }
}

}  // namespace deputy::cases
