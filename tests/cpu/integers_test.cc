// Counters and truths, which must be the reference's to the bit.
#include "cases.h"
#include "deputy/ops/binary.h"
#include "deputy/ops/conversion.h"
#include "deputy/ops/reduction.h"
#include "deputy/ops/unary.h"

namespace deputy::test {
namespace {

constexpr std::array kOneKind{Kind::float32};

// Many overflow when they are combined, and some differ by less than a float can tell.
int awkward_integers(Case& c, const Shape& shape) {
  std::vector<int32_t> values(shape.elements());
  for (int32_t& value : values)
    value = c.one_of({c.between(-3, 3), INT32_MIN, INT32_MAX, INT32_MAX - 1, c.between(INT32_MIN, INT32_MAX)});
  return c.given(shape, values);
}

int truths(Case& c, const Shape& shape) {
  std::vector<std::byte> bytes(shape.elements());
  const int rare = c.between(0, 1);
  for (std::byte& byte : bytes) byte = static_cast<std::byte>(c.between(0, 3) == 0 ? rare : 1 - rare);
  return c.given(ElementType::boolean, shape, bytes);
}

Shape broadcastable(Case& c, int columns) {
  return c.one_of({Shape{70, columns}, Shape{columns}, Shape{70, 1}, Shape{}});
}

TEST(Int32, ArithmeticWrapsAndComparisonsAreExact) {
  sweep(kOneKind, 40, [](Case& c) {
    const int columns = c.awkward_size();
    const int x = awkward_integers(c, broadcastable(c, columns));
    const int y = awkward_integers(c, broadcastable(c, columns));
    c.output(c.add(ops::Add{.activation = c.activation()}, {x, y}));
    c.output(c.add(ops::Sub{.activation = c.activation()}, {x, y}));
    c.output(c.add(ops::Mul{.activation = c.activation()}, {x, y}));
    using enum OpCode;
    for (const OpCode code : {equal, not_equal, less, less_equal, greater, greater_equal})
      c.output(c.add_node({.code = code}, {x, y}, {{ElementType::boolean}})[0]);
    c.expect_exactly_like_reference(c.add(ops::Cast{}, {x}, ops::OutputType{}));
  });
}

TEST(Truths, AreCombinedAndReduced) {
  sweep(kOneKind, 40, [](Case& c) {
    const int columns = c.awkward_size();
    const int x = truths(c, broadcastable(c, columns));
    const int y = truths(c, {c.one_of({1, 2}), 70, columns});
    c.output(c.add(ops::LogicalAnd{}, {x, y}));
    c.output(c.add(ops::LogicalOr{}, {c.add(ops::LogicalNot{}, {x}), y}));
    const int axes = c.integers(c.one_of<std::vector<int32_t>>({{0}, {2}, {0, 2}}));
    c.output(c.add(ops::ReduceAll{}, {y, axes}));
    c.expect_exactly_like_reference(c.add(ops::ReduceAny{}, {y, axes}));
  });
}

}  // namespace
}  // namespace deputy::test
