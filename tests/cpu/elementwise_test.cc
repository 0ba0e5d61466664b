#include <cmath>

#include "cases.h"
#include "deputy/ops/binary.h"
#include "deputy/ops/conversion.h"
#include "deputy/ops/unary.h"

namespace deputy::test {
namespace {

using namespace ops;
constexpr std::array kFloat{Kind::float32};

// Floats are stretched to reach the functions' tails too.
template <class Op, class Kinds>
void check_unary(const Kinds& kinds, Op op = {}) {
  SCOPED_TRACE(to_string(Op::id.code));
  sweep(kinds, 8, [&](Case& c) {
    int x = c.data({c.awkward_size(), c.awkward_size()});
    if (c.tensor(x).type == ElementType::float32)
      x = c.add(Mul{}, {x, c.constant<float>({}, {c.one_of({0.1f, 4.f, 20.f, 200.f})})});
    c.expect_like_reference(c.add(op, {x}, c.result()));
  });
}

TEST(Unary, Activations) {
  check_unary<Relu>(kActivationKinds);
  check_unary<Relu0To1>(kPlainKinds);
  check_unary<ReluN1To1>(kPlainKinds);
  check_unary<HardSwish>(kPlainKinds);
  check_unary<Logistic>(kPlainKinds);
  check_unary<Tanh>(kPlainKinds);
  check_unary(kActivationKinds, LeakyRelu{0.2f});
  check_unary(kPlainKinds, Gelu{false});
  check_unary(kPlainKinds, Gelu{true});
  check_unary<Relu6>(kFloat);
  check_unary<Elu>(std::array{Kind::float32, Kind::int8});
}

TEST(Unary, AZeroPointIsZeroHoweverLargeTheScale) {
  Case c(Kind::int8, 0);
  const int x = c.given<int8_t>({3}, {-107, -106, 127}, Quantization::per_tensor(1234.567f, -107));
  c.expect_like_reference(c.add(Dequantize{}, {x}, OutputType{}));
}

TEST(Unary, Arithmetic) {
  check_unary<Abs>(std::array{Kind::float32, Kind::int8});
  check_unary<Exp>(std::array{Kind::float32, Kind::int8});
  check_unary<Ceil>(kFloat);
  check_unary<Floor>(kFloat);
  check_unary<Log>(kFloat);
  check_unary<Neg>(kFloat);
  check_unary<Round>(kFloat);
  check_unary<Rsqrt>(kFloat);
  check_unary<Sqrt>(kFloat);
  check_unary<Square>(kFloat);
}

TEST(Unary, InfinitiesGiveTheLimits) {
  const auto results = [](auto op) {
    Builder b;
    b.output(b.add(op, {b.input(ElementType::float32, {2})}));
    return must(run(share(b), {Array::of<float>({-INFINITY, INFINITY})}, "cpu:required=all"))[0].template as<float>();
  };
  EXPECT_THAT(results(Logistic{}), testing::ElementsAre(0, 1));
  EXPECT_THAT(results(Tanh{}), testing::ElementsAre(-1, 1));
  EXPECT_THAT(results(Exp{}), testing::ElementsAre(0, INFINITY));
}

// They are fitted, so the error comes and goes along the way, and could be at its worst where they level off.
TEST(Unary, TanhAndGeluOverTheirWholeRange) {
  std::vector<float> values;
  for (int step = -12000; step <= 12000; ++step) values.push_back(static_cast<float>(step) / 1000);
  values.insert(values.end(), {-1e30f, -100, 100, 1e30f});
  Case c(Kind::float32, 0);
  const int x = c.given({static_cast<int>(values.size())}, values);
  c.output(c.add(Tanh{}, {x}));
  c.expect_like_reference(c.add(Gelu{false}, {x}));
}

// Zeros, infinities, NaN, and numbers whose squares are no floats.
std::vector<float> extremes() {
  return {0, -0.f, 1, -1, 2e-38f, 3e-25f, 0.999f, 1e20f, -3e38f, INFINITY, -INFINITY, NAN};
}

TEST(Unary, LogarithmOfExtremes) {
  Case c(Kind::float32, 0);
  c.expect_like_reference(c.add(Log{}, {c.given({12}, extremes())}));
}

TEST(Unary, WavesOfAnySize) {
  std::vector<float> values = extremes();
  for (int step = -700; step < 1900; ++step) {
    const float size = std::pow(1.01f, static_cast<float>(step));
    values.insert(values.end(), {size, -size});
  }
  Case c(Kind::float32, 0);
  const int x = c.given({static_cast<int>(values.size())}, values);
  c.output(c.add(Sin{}, {x}));
  c.expect_like_reference(c.add(Cos{}, {x}));
}

TEST(Binary, SmallPowersAndSumsOfMany) {
  sweep(kFloat, 20, [](Case& c) {
    const Shape shape{c.one_of({1, 3, 300}), c.awkward_size()};
    const int x = c.data(shape);
    for (const float exponent : {2.f, 3.f, 4.f}) c.output(c.add(Pow{}, {x, c.constant<float>({}, {exponent})}));
    std::vector<int32_t> terms{x, x};
    for (int more = c.between(0, 3); more > 0; --more) terms.push_back(c.one_of({c.data(shape), c.fixed(shape)}));
    c.expect_like_reference(c.add(AddN{}, terms));
  });
}

TEST(Unary, ComplexMagnitude) {
  sweep(kFloat, 30, [](Case& c) {
    const Shape shape{c.one_of({1, 3, 300}), c.awkward_size()};
    std::vector<float> parts(2 * shape.elements());
    for (float& part : parts)
      part = c.one_of({static_cast<float>(c.between(-999, 999)) / 7, extremes()[c.between(0, 11)]});
    const int z = c.given(ElementType::complex64, shape, Array::of(parts).bytes);
    c.expect_like_reference(c.add(ComplexAbs{}, {z}, OutputType{}));
  });
}

template <class Op>
void check_comparison() {
  SCOPED_TRACE(to_string(Op::id.code));
  Case c(Kind::float32, 0);
  const int truths =
      c.add(Op{}, {c.given({12, 1}, extremes()), c.given({12}, extremes())}, OutputType{ElementType::boolean});
  c.output(c.add(Cast{}, {truths}, OutputType{}));
  c.expect_exactly_like_reference(truths);
}

TEST(Binary, Comparisons) {
  check_comparison<Equal>();
  check_comparison<NotEqual>();
  check_comparison<Less>();
  check_comparison<LessEqual>();
  check_comparison<Greater>();
  check_comparison<GreaterEqual>();
}

// Ranks from 0 to 5, with any of the axes of either operand stretched or left out.
template <class Op, class Kinds>
void check_binary(const Kinds& kinds) {
  SCOPED_TRACE(to_string(Op::id.code));
  sweep(kinds, 25, [&](Case& c) {
    Shape full;
    for (int rank = c.between(0, 5); rank > 0; --rank) full.push_back(rank <= 2 ? c.awkward_size() : c.between(1, 3));
    const auto operand_shape = [&] {
      Shape shape;
      for (int axis = c.one_of({0, 0, c.between(0, full.rank())}); axis < full.rank(); ++axis)
        shape.push_back(c.one_of({1, full[axis], full[axis]}));
      return shape;
    };
    Op op;
    if constexpr (requires { op.activation; }) op.activation = c.activation();
    const int left = c.data(operand_shape());
    const int right = c.between(0, 2) == 0 ? c.fixed(operand_shape()) : c.data(operand_shape());
    c.expect_like_reference(c.add(op, {left, right}, c.result(2)));
  });
}

TEST(Binary, Broadcasts) {
  check_binary<Add>(kActivationKinds);
  check_binary<Sub>(kActivationKinds);
  check_binary<Mul>(kActivationKinds);
  check_binary<Prelu>(kPlainKinds);
  check_binary<Maximum>(kActivationKinds);
  check_binary<Minimum>(kActivationKinds);
  check_binary<SquaredDifference>(std::array{Kind::float32, Kind::int8});
  check_binary<Div>(kFloat);
}

TEST(Binary, AShortRowMeetsManyRows) {
  sweep(kActivationKinds, 8, [](Case& c) {
    const int columns = c.one_of({2, 3, 17, 32});
    const int rows = c.data({c.between(64, 99), columns}), row = c.data({columns});
    c.expect_like_reference(
        c.add(Sub{}, c.between(0, 1) == 0 ? std::vector{rows, row} : std::vector{row, rows}, c.result(2)));
  });
}

TEST(Binary, LargeTensorsAreSharedBetweenThreads) {
  sweep(kPlainKinds, 6, [](Case& c) {
    const int left = c.data({3, 101, 77});
    c.expect_like_reference(
        c.add(Sub{}, {left, c.data(c.one_of<Shape>({{3, 101, 77}, {77}, {3, 1, 77}, {}}))}, c.result(2)));
  });
}

TEST(Conversion, BetweenAllTypes) {
  sweep(std::array{Kind::int8, Kind::uint8, Kind::int16}, 20, [](Case& c) {
    const Shape shape{c.awkward_size(), 11};
    const OutputType other = Case(c.one_of({Kind::int8, Kind::uint8, Kind::int16}), c.between(0, 99)).result(0.7f);
    c.output(c.add(Quantize{}, {c.input(ElementType::float32, shape)}, c.result(0.7f)));
    c.output(c.add(Quantize{}, {c.data(shape)}, other));
    c.output(c.add(Cast{}, {c.data(shape)}, OutputType{}));
    c.expect_like_reference(c.add(Dequantize{}, {c.data(shape)}, OutputType{}));
  });
}

}  // namespace
}  // namespace deputy::test
