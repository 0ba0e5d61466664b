#include "deputy/ops/indexing.h"

#include <cmath>

#include "cases.h"
#include "deputy/ops/pooling.h"
#include "deputy/ops/ranking.h"
#include "deputy/ops/select.h"
#include "deputy/ops/unary.h"

namespace deputy::test {
namespace {

using namespace ops;
using testing::ElementsAre;

// Constant or not, and of either width. Along the last axis, they take turns at being below each of `limits`.
int indices(Case& c, const Shape& shape, std::span<const int32_t> limits, bool may_be_constant) {
  std::vector<int32_t> values(shape.elements());
  for (size_t i = 0; i < values.size(); ++i) values[i] = c.between(0, limits[i % limits.size()] - 1);
  if (may_be_constant && c.between(0, 2) == 0) return c.constant(shape, values);
  return c.between(0, 1) == 0 ? c.given(shape, values)
                              : c.given(shape, std::vector<int64_t>(values.begin(), values.end()));
}

TEST(Indexing, Gather) {
  sweep(kActivationKinds, 40, [](Case& c) {
    const Shape table{c.between(1, 3), c.between(1, 4), c.between(1, 9), c.awkward_size()};
    const int axis = c.between(0, 3);
    const int batch_dims = c.between(0, axis);
    Shape shape(table.dims().first(batch_dims));
    for (int rank = c.between(0, 2); rank > 0; --rank) shape.push_back(c.between(1, 5));
    const bool is_embedding = c.between(0, 1) == 0;
    const int x = is_embedding ? c.fixed(table) : c.data(table);
    c.expect_exactly_like_reference(
        c.add(Gather{axis, batch_dims}, {x, indices(c, shape, table.dims().subspan(axis, 1), !is_embedding)}));
  });
}

TEST(Indexing, GatherNd) {
  sweep(kActivationKinds, 20, [](Case& c) {
    const Shape table{c.between(1, 5), c.between(1, 9), c.awkward_size()};
    const int axes = c.between(1, 3);
    const int places = indices(c, {c.between(1, 3), c.between(1, 7), axes}, table.dims().first(axes), true);
    c.expect_exactly_like_reference(c.add(GatherNd{}, {c.data(table), places}));
  });
}

TEST(Indexing, BadIndexIsAnErrorThatCostsOtherNodesNothing) {
  for (const int index : {-1, 3, INT32_MAX}) {
    Builder b;
    const int table = b.add(Abs{}, {b.input(ElementType::float32, {3})});
    b.output(b.add(Neg{}, {b.add(Gather{}, {table, b.input(ElementType::int32, {1})})}));
    const auto interpreter = must(create_interpreter(share(b), {.backends = "cpu", .on_event = [](const Event&) {}}));
    const Array values = Array::of<float>({1, 2, 3});
    ASSERT_OK(interpreter->allocate_tensors());
    EXPECT_THAT(placement(*interpreter), ElementsAre("cpu", "cpu", "cpu"));
    EXPECT_ERROR(run(*interpreter, {values, Array::of<int32_t>({index})}), format("index {} is out of range", index));
    EXPECT_THAT(must(run(*interpreter, {values, Array::of<int32_t>({2})}))[0].as<float>(), ElementsAre(-3));
    EXPECT_THAT(placement(*interpreter), ElementsAre("cpu", testing::_, "cpu"));
  }
}

TEST(Indexing, Select) {
  sweep(std::array{Kind::float32, Kind::int8}, 60, [](Case& c) {
    const Shape full{c.between(1, 3), c.one_of({1, 4, 300}), c.awkward_size()};
    const auto operand = [&] { return c.one_of<Shape>({full, full, {}, {full[2]}, {full[0], 1, full[2]}}); };
    const int outer = c.input(ElementType::boolean, c.one_of<Shape>({full, {}, {full[0]}}));
    c.output(c.add(Select{}, {outer, c.data(full), c.data(full)}, OutputType{c.type()}));
    const int condition = c.input(ElementType::boolean, operand());
    c.expect_exactly_like_reference(
        c.add(SelectV2{}, {condition, c.data(operand()), c.fixed(operand())}, OutputType{c.type()}));
  });
}

TEST(Indexing, TopK) {
  sweep(std::array{Kind::float32}, 80, [](Case& c) {
    const Shape shape{c.one_of({1, 2, 9}), c.one_of({c.awkward_size(), 1000})};
    const int spread = c.one_of({0, 2, 10000});  // the first two make ties
    std::vector<float> values(shape.elements());
    for (float& value : values) {
      const bool is_odd = c.between(0, 30) == 0;
      value =
          is_odd ? c.one_of({NAN, -NAN, INFINITY, -INFINITY, -0.f}) : static_cast<float>(c.between(-spread, spread));
    }
    const int k = c.constant<int32_t>({}, {c.one_of({1, c.between(1, shape[1]), shape[1] / 9 + 1, shape[1]})});
    const auto outputs = c.add_node(encode(TopK{}), {c.given(shape, values), k}, {{}, {ElementType::int32}});
    c.output(outputs[0]);
    c.expect_exactly_like_reference(outputs[1]);
  });
}

TEST(Indexing, Unpool) {
  sweep(std::array{Kind::float32}, 40, [](Case& c) {
    const int height = c.between(1, 3);
    const int width = c.between(1, 3);
    const Shape shape{c.between(1, 2), c.between(1, 20), c.between(1, 9), c.awkward_size()};
    std::vector<float> taps(shape.elements());
    for (float& tap : taps) tap = static_cast<float>(c.between(0, height * width - 1)) + c.one_of({0.f, 0.1f, 0.9f});
    const MaxUnpool op{{{Padding::same, height, width, height, width}}};
    c.expect_like_reference(c.add(op, {c.data(shape), c.given(shape, taps)}));
  });
}

TEST(Indexing, UnpoolRefusesATapOutsideItsWindow) {
  Builder b;
  const int x = b.input(ElementType::float32, {1, 1, 1, 1});
  b.output(b.add(MaxUnpool{{{Padding::same, 2, 2, 2, 2}}}, {x, x}));
  for (const float tap : {-1.f, 4.f, NAN}) {
    EXPECT_ERROR(run(share(b), {Array::of<float>({tap})}, "cpu:required=all"), "is outside a window of 2 by 2");
  }
}

}  // namespace
}  // namespace deputy::test
