#include "deputy/ops/layout.h"

#include <numeric>

#include "cases.h"
#include "deputy/ops/blocks.h"
#include "deputy/ops/expansion.h"
#include "deputy/ops/slicing.h"

namespace deputy::test {
namespace {

using namespace ops;
constexpr std::array kSizes{Kind::float32, Kind::int8};

Shape any_shape(Case& c) {
  Shape shape;
  for (int rank = c.between(1, 5); rank > 0; --rank) shape.push_back(rank <= 2 ? c.awkward_size() : c.between(1, 4));
  return shape;
}

TEST(Layout, Transpose) {
  sweep(kSizes, 50, [](Case& c) {
    const int x = c.data(any_shape(c));
    std::vector<int32_t> order(c.tensor(x).shape.rank());
    std::iota(order.begin(), order.end(), 0);
    for (int i = 1; i < std::ssize(order); ++i) std::swap(order[i], order[c.between(0, i)]);
    c.expect_like_reference(c.add(Transpose{}, {x, c.integers(order)}));
  });
}

// Large enough for threads, which may cut the squares of the transposing kernel anywhere.
TEST(Layout, LargeTranspose) {
  sweep(std::array{Kind::float32}, 20, [](Case& c) {
    const int x = c.data({c.between(1, 3), c.between(4, 70), c.between(3, 9), c.between(4, 70)});
    const auto order = c.one_of<std::vector<int32_t>>({{0, 3, 2, 1}, {3, 0, 1, 2}, {1, 3, 0, 2}, {2, 3, 0, 1}});
    c.expect_like_reference(c.add(Transpose{}, {x, c.integers(order)}));
  });
}

TEST(Layout, Pad) {
  sweep(kPlainKinds, 30, [](Case& c) {
    const Shape shape = any_shape(c);
    std::vector<int32_t> margins(2 * shape.dims().size());
    for (int32_t& margin : margins) margin = c.one_of({0, 0, 1, 3});
    const int x = c.data(shape), amounts = c.constant({shape.rank(), 2}, margins);
    if (c.type() == ElementType::float32) c.output(c.add(PadV2{}, {x, amounts, c.one_of({c.fixed({}), c.data({})})}));
    c.expect_like_reference(c.add(Pad{}, {x, amounts}));
  });
}

TEST(Layout, Reverse) {
  sweep(kSizes, 30, [](Case& c) {
    const Shape shape = any_shape(c);
    const int first = c.between(0, shape.rank() - 1);
    const bool takes_two = first + 1 < shape.rank() && c.between(0, 1) == 0;
    c.expect_exactly_like_reference(c.add(
        ReverseV2{}, {c.data(shape), c.integers(takes_two ? std::vector{first, first + 1} : std::vector{first})}));
  });
}

TEST(Layout, BetweenSpaceAndBatch) {
  sweep(kSizes, 60, [](Case& c) {
    const int rank = c.between(1, 2);
    Shape shape{c.between(1, 2)};
    std::vector<int32_t> block, margins;
    for (int axis = 0; axis < rank; ++axis) {
      const int size = block.emplace_back(c.between(1, 4)), length = c.between(1, 9), before = c.between(0, 5);
      shape.push_back(length);
      margins.insert(margins.end(), {before, size - 1 - (before + length - 1) % size + size * c.between(0, 1)});
    }
    shape.push_back(c.awkward_size());
    const int sizes = c.integers(block), amounts = c.constant({rank, 2}, margins);
    const int batched = c.add(SpaceToBatchNd{}, {c.data(shape), sizes, amounts});
    c.output(batched);
    c.expect_exactly_like_reference(c.add(BatchToSpaceNd{}, {c.data(c.tensor(batched).shape), sizes, amounts}));
  });
}

TEST(Layout, MirrorPad) {
  sweep(kSizes, 40, [](Case& c) {
    const Shape shape = any_shape(c);
    std::vector<int32_t> margins;
    for (int i = 0; i < 2 * shape.rank(); ++i) margins.push_back(c.between(0, std::min(shape[i / 2] - 1, 3)));
    const MirrorPad op{c.one_of({MirrorPad::Mode::reflect, MirrorPad::Mode::symmetric})};
    c.expect_like_reference(c.add(op, {c.data(shape), c.constant({shape.rank(), 2}, margins)}));
  });
}

TEST(Layout, RepeatsAndBlocks) {
  sweep(kSizes, 20, [](Case& c) {
    const int block = c.between(1, 3);
    const Shape shape{c.between(1, 2), block * c.between(1, 3), block * c.between(1, 3),
                      block * block * c.between(1, 5)};
    c.output(c.add(DepthToSpace{block}, {c.data(shape)}));
    c.output(c.add(SpaceToDepth{block}, {c.data(shape)}));
    c.output(c.add(BroadcastTo{}, {c.data({shape[1], 1, shape[3]}), c.integers({shape.begin(), shape.end()})}));
    c.expect_like_reference(
        c.add(Tile{}, {c.data(shape), c.integers({c.between(1, 2), 1, c.between(1, 3), c.between(1, 2)})}));
  });
}

TEST(Layout, StridedSlice) {
  sweep(kSizes, 50, [](Case& c) {
    const Shape shape = any_shape(c);
    std::vector<int32_t> begins;
    std::vector<int32_t> steps;
    for (const int size : shape) {
      begins.push_back(c.one_of({0, c.between(0, size - 1)}));
      steps.push_back(c.one_of({1, 1, 2, -1, -3}));
    }
    c.expect_like_reference(c.add(StridedSlice{.end_mask = 0xff},
                                  {c.data(shape), c.integers(begins), c.integers(begins), c.integers(steps)}));
  });
}

TEST(Layout, Join) {
  sweep(kPlainKinds, 30, [](Case& c) {
    Shape shape = any_shape(c);
    const int axis = c.between(0, shape.rank() - 1);
    const int first = c.data(shape);
    const OutputType type = c.like(first);
    c.output(c.add(Pack{2, c.between(0, shape.rank())}, {first, c.input(type.type, shape, type.quantization)}));
    shape[axis] = c.between(1, 5);
    const int second = type.type == ElementType::uint8 ? c.data(shape) : c.input(type.type, shape, type.quantization);
    c.expect_like_reference(c.add(Concatenation{axis}, {first, second, first}));
  });
}

TEST(Layout, Split) {
  sweep(kSizes, 30, [](Case& c) {
    Shape shape = any_shape(c);
    const int axis = c.between(0, shape.rank() - 1);
    shape[axis] = 4;
    const int x = c.data(shape);
    const OutputType type = c.like(x);
    for (const int part : c.add_node(encode(Unpack{4, axis}), {x}, {type, type, type, type})) c.output(part);
    for (const int part : c.add_node(encode(SplitV{2}), {x, c.integers({1, -1}), c.integers({axis})}, {type, type}))
      c.output(part);
    c.expect_like_reference(c.add_node(encode(Split{2}), {c.integers({axis}), x}, {type, type})[1]);
  });
}

}  // namespace
}  // namespace deputy::test
