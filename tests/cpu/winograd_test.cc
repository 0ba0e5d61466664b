#include "cases.h"
#include "deputy/ops/binary.h"
#include "deputy/ops/convolution.h"
#include "deputy/ops/layout.h"
#include "deputy/ops/unary.h"

namespace deputy::test {
namespace {

using namespace ops;

int convolve(Case& c, int image, int channels, Padding padding = Padding::same) {
  const auto [weights, bias] = c.weighted(image, {channels, 3, 3, c.tensor(image).shape[3]}, 0);
  return c.add(Conv2D{.padding = padding, .activation = c.activation()}, {image, weights, bias}, c.result());
}

TEST(Winograd, AwkwardSizes) {
  sweep(kPlainKinds, 12, [](Case& c) {
    const int image = c.data({c.one_of({1, 2}), c.between(14, 19), c.between(14, 21), c.one_of({47, 48, 49, 67})});
    const int result = convolve(c, image, c.one_of({33, 40, 48, 63}), c.one_of({Padding::same, Padding::valid}));
    c.expect_kernels(result, {"winograd"});
    c.expect_like_reference(result);
  });
}

TEST(Winograd, FewPixelsAndLargeFilters) {
  sweep(kPlainKinds, 2, [](Case& c) {
    const int result = convolve(c, c.data({1, c.type() == ElementType::float32 ? 7 : 11, 8, 130}), 131);
    c.expect_kernels(result, {"winograd"});
    c.expect_like_reference(result);
  });
}

TEST(Winograd, TakesPaddingAndAnEpilogue) {
  sweep(kPlainKinds, 6, [](Case& c) {
    const int padded = c.add(Pad{}, {c.data({1, 9, 8, 48}), c.constant<int32_t>({4, 2}, {0, 0, 7, 1, 0, 9, 0, 0})});
    int x = convolve(c, padded, 35);
    x = c.add(Add{}, {x, c.data(c.tensor(x).shape)}, c.result());
    x = c.add(Prelu{}, {x, c.fixed({35})}, c.result());
    c.expect_kernels(x, {"winograd"});
    c.expect_fused(x, 1);
  });
}

// Its sums are four times as large on the way, and it must not be chosen where they would overflow.
TEST(Winograd, TheLargestIntegerSums) {
  for (const int depth : {917, 918}) {
    Case c(Kind::uint8, 0);
    const auto full = [](const Shape& shape) { return std::vector<uint8_t>(shape.elements(), 255); };
    const Shape image{1, 10, 10, depth}, filter{32, 3, 3, depth};
    const Quantization unit = Quantization::per_tensor(1, 0);
    const int result = c.add(Conv2D{}, {c.given(image, full(image), unit), c.constant(filter, full(filter), unit)},
                             OutputType{ElementType::uint8, Quantization::per_tensor(3e6f, 0)});
    c.expect_kernels(result, {depth == 917 ? "winograd" : "convolution"});
    c.expect_like_reference(result);
  }
}

}  // namespace
}  // namespace deputy::test
