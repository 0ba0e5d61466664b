// Nodes whose shapes depend on the data. `required=all` shows that cpu takes them when the plan is made.
#include "cases.h"
#include "deputy/ops/layout.h"
#include "deputy/ops/reshape.h"
#include "deputy/ops/slicing.h"
#include "deputy/ops/unary.h"

namespace deputy::test {
namespace {

// The bounds come from inputs. It checks one run with exactly these.
void expect_same_on_both(Case& c, int result, const std::vector<std::vector<int32_t>>& bounds) {
  c.output(result);
  const auto model = share(c);
  Arrays inputs = random_inputs(*model, 0);
  std::ranges::transform(bounds, inputs.begin() + 1, Array::of<int32_t>);
  EXPECT_TRUE(must(run(model, inputs, "cpu:required=all")) == must(run(model, inputs)));
}

TEST(Dynamic, SlicesAreJoinedAndReshaped) {
  sweep(kActivationKinds, 40, [](Case& c) {
    const int x = c.data({4, 5, 6});
    const int axis = c.between(0, 2);
    std::vector<int32_t> begin(3), size(3, -1);
    for (const int cut : {axis, c.between(0, 2)}) {
      begin[cut] = c.between(0, 2);
      size[cut] = c.one_of({-1, 0, 1, 2});
    }
    const int first = c.input(ElementType::int32, {3}), count = c.input(ElementType::int32, {3});
    const int part = c.add(ops::Slice{}, {x, first, count});
    const int joined = c.add(ops::Concatenation{axis}, {part, part, part});
    c.output(joined);
    expect_same_on_both(c, c.add(ops::Reshape{}, {joined, c.integers({-1})}), {begin, size});
  });
}

TEST(Dynamic, StridedSlices) {
  sweep(kActivationKinds, 60, [](Case& c) {
    std::vector<int32_t> operands{c.data({4, 5, 6})};
    std::vector<std::vector<int32_t>> bounds(3);
    for (int axis = 0; axis < 3; ++axis) {
      operands.push_back(c.input(ElementType::int32, {3}));
      const int stride = c.one_of({1, 1, 1, 2, 3, -1, -2});
      bounds[0].push_back(stride > 0 ? c.between(0, 1) : c.between(2, 3));
      bounds[1].push_back(stride > 0 ? c.between(1, 9) : c.between(-9, 1));
      bounds[2].push_back(stride);
    }
    expect_same_on_both(c, c.add(ops::StridedSlice{.shrink_axis_mask = c.one_of({0, 0, 2})}, operands), bounds);
  });
}

TEST(Dynamic, OtherNodesAreCompiledOnceTheirShapesAreKnown) {
  ops::Builder b;
  const int x = b.input(ElementType::float32, {4000});
  b.output(b.add(ops::Neg{}, {b.add(ops::Slice{}, {x, b.integers({0}), b.input(ElementType::int32, {1})})}));
  const auto interpreter = must(create_interpreter(share(b), {.backends = "cpu"}));
  ASSERT_OK(interpreter->allocate_tensors());
  EXPECT_EQ(interpreter->plan().nodes[1].declined.at(0).reason,
            "its shapes are known only at run time, when it is offered again");
  const Arrays outputs = must(run(*interpreter, {Array::of(std::vector<float>(4000, 2)), Array::of<int32_t>({3000})}));
  EXPECT_EQ(outputs[0].as<float>(), std::vector<float>(3000, -2));
  EXPECT_THAT(placement(*interpreter), testing::Each("cpu"));
}

TEST(Dynamic, DecliningOnlySuchNodesIsNoEvent) {
  ops::Builder b;
  b.output(b.add_node({.code = OpCode::tile}, {b.input(ElementType::float32, {1}), b.input(ElementType::int32, {1})},
                      {{}})[0]);
  const auto interpreter = must(create_interpreter(share(b), {.backends = "cpu"}));
  ASSERT_OK(interpreter->allocate_tensors());
  EXPECT_THAT(placement(*interpreter), testing::Each("reference"));
  EXPECT_TRUE(interpreter->events().empty());
}

}  // namespace
}  // namespace deputy::test
