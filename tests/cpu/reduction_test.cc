#include "deputy/ops/reduction.h"

#include "cases.h"
#include "deputy/ops/normalization.h"
#include "deputy/ops/pooling.h"
#include "deputy/ops/resize.h"

namespace deputy::test {
namespace {

using namespace ops;

template <class Op>
void check_pool(Case& c) {
  const Op op{c.one_of({Padding::same, Padding::valid}),
              c.between(1, 3),
              c.between(1, 3),
              c.between(1, 4),
              c.between(1, 7),
              c.activation()};
  const int image = c.data({c.between(1, 2), op.filter_h + c.between(0, 9), op.filter_w + c.between(0, 9),
                            c.one_of({c.awkward_size(), 200})});
  c.expect_like_reference(c.add(op, {image}));
}

TEST(Pooling, Average) { sweep(kActivationKinds, 40, check_pool<AveragePool2D>); }
TEST(Pooling, Max) { sweep(kActivationKinds, 40, check_pool<MaxPool2D>); }

TEST(Pooling, MaxWithItsTap) {
  sweep(std::array{Kind::float32}, 60, [](Case& c) {
    const MaxPool2D pool{c.one_of({Padding::same, Padding::valid}),
                         c.between(1, 3),
                         c.between(1, 3),
                         c.between(1, 4),
                         c.between(1, 4),
                         c.activation()};
    const Shape shape{c.between(1, 2), c.between(4, 30), c.between(4, 12), c.awkward_size()};
    std::vector<float> values(shape.elements());
    for (float& value : values) value = static_cast<float>(c.between(-3, 3));  // with many ties
    const auto outputs = c.add_node(encode(MaxPoolWithArgmax{{pool}}), {c.given(shape, values)}, {{}, {}});
    c.output(outputs[0]);
    c.expect_like_reference(outputs[1]);
  });
}

template <class Op>
void check_reduction(Case& c) {
  const int x = c.data({c.between(1, 3), c.between(1, 4), c.between(1, 5), c.awkward_size()});
  constexpr bool kPicks = std::is_same_v<Op, ReduceMax> || std::is_same_v<Op, ReduceMin>;
  using AxisList = std::vector<int32_t>;
  const bool are_apart = (kPicks || c.type() == ElementType::float32) && c.between(0, 3) == 0;
  const int axes = c.integers(are_apart ? c.one_of<AxisList>({{1, 3}, {0, 2}, {0, 3}})
                                        : c.one_of<AxisList>({{1, 2}, {-1}, {0}, {2, 1, 2}, {2, 3}}));
  const OutputType out = kPicks ? c.like(x) : c.result(std::is_same_v<Op, Sum> ? 8 : 1);
  c.expect_like_reference(c.add(Op{.keep_dims = c.between(0, 1) == 0}, {x, axes}, out));
}

TEST(Reduction, Mean) { sweep(kActivationKinds, 40, check_reduction<Mean>); }
TEST(Reduction, Sum) { sweep(kActivationKinds, 40, check_reduction<Sum>); }
TEST(Reduction, Max) { sweep(kActivationKinds, 40, check_reduction<ReduceMax>); }
TEST(Reduction, Min) { sweep(kActivationKinds, 40, check_reduction<ReduceMin>); }

TEST(Reduction, AnExtremePassesOverNanInAnyPlace) {
  sweep(std::array{Kind::float32}, 40, [](Case& c) {
    const Shape shape{1, c.between(2, 4), c.between(2, 20), c.awkward_size()};
    std::vector<float> values(shape.elements());
    for (float& value : values) value = c.one_of({NAN, NAN, NAN, INFINITY, -INFINITY, -2.f, 1.f, 3.f});
    const int x = c.given(shape, values);
    for (const int axis : {1, 3}) {
      c.output(c.add(ReduceMax{}, {x, c.integers({axis})}));
      c.output(c.add(ReduceMin{}, {x, c.integers({axis})}));
    }
    c.expect_like_reference(c.add(MaxPool2D{Padding::same, 1, 1, 2, c.between(1, 7), c.activation()}, {x}));
  });
}

TEST(Reduction, IndexOfAnExtreme) {
  sweep(kPlainKinds, 40, [](Case& c) {
    const Shape shape{c.one_of({1, 3, 300}), c.awkward_size()};
    std::vector<float> values(shape.elements());
    for (float& value : values)  // with many ties
      value = c.between(0, 9) == 0 ? c.one_of({NAN, INFINITY, -INFINITY, -0.f}) : static_cast<float>(c.between(-2, 2));
    const int x = c.type() == ElementType::float32 ? c.given(shape, values) : c.data(shape);
    c.output(c.add(ArgMin{ElementType::int64}, {x, c.integers({1})}, OutputType{ElementType::int64}));
    c.expect_exactly_like_reference(c.add(ArgMax{}, {x, c.integers({-1})}, OutputType{ElementType::int32}));
  });
}

TEST(Reduction, NormalizationsOfRows) {
  sweep(std::array{Kind::float32}, 40, [](Case& c) {
    const int x = c.data({c.one_of({1, 3, 200}), c.awkward_size()});
    c.output(c.add(L2Normalization{}, {x}));
    c.output(c.add(L2Normalization{}, {c.given<float>({2, 2}, {0, 0, 3e-7f, -4e-7f})}));
    c.output(c.add(LogSoftmax{}, {c.given<float>({2, 3}, {1000, 999, -1000, -500, -501, -INFINITY})}));
    c.expect_like_reference(c.add(LogSoftmax{}, {x}));
  });
}

TEST(Reduction, Softmax) {
  sweep(kPlainKinds, 40, [](Case& c) {
    const int x = c.data({c.one_of({1, 3, 200}), c.awkward_size()});
    OutputType out = c.like(x);
    if (!out.quantization.empty())
      out.quantization = Quantization::per_tensor(1.f / 256, out.type == ElementType::int8 ? -128 : 0);
    c.expect_like_reference(c.add(Softmax{c.one_of({0.5f, 1.f, 8.f})}, {x}, out));
  });
}

template <class Op>
void check_resize(Case& c) {
  const int mode = c.between(0, 2);
  const int image = c.data({c.between(1, 2), c.between(1, 9), c.between(1, 30), c.awkward_size()});
  c.expect_like_reference(c.add(Op{mode == 1, mode == 2}, {image, c.integers({c.between(1, 20), c.between(1, 70)})}));
}

TEST(Resize, Bilinear) { sweep(kActivationKinds, 40, check_resize<ResizeBilinear>); }
TEST(Resize, Nearest) { sweep(kActivationKinds, 40, check_resize<ResizeNearestNeighbor>); }

}  // namespace
}  // namespace deputy::test
