// The parts of the SDK's lowering that need no graph.
#include "deputy/sdk/lowering/encoding.h"
#include "deputy/sdk/lowering/fusion.h"
#include "deputy/sdk/lowering/padding.h"
#include "deputy/sdk/lowering/phases.h"
#include "deputy/testing/support.h"

namespace deputy::test {
namespace {

namespace lowering = sdk::lowering;

// One row of one channel, against the formula of a transposed convolution.
void expect_phases_like_formula(const ops::Slide& forward, bool is_float) {
  const auto pixel = [](int x) { return 3 * x + 1; };
  const auto weight = [](int64_t tap) { return static_cast<int>(7 * tap + 2); };
  std::vector<int> wanted(forward.input), got(forward.input), writes(forward.input);
  for (int x = 0; x < forward.output; ++x) {
    for (int tap = 0; tap < forward.taps; ++tap) {
      if (forward.inside(forward.at(x, tap))) wanted[forward.at(x, tap)] += pixel(x) * weight(tap);
    }
  }
  for (const auto& phases : must(lowering::split_into_phases(
           {{.input = 1, .output = 1}, forward}, {1, 1, forward.taps, 1}, {1, 1, forward.input, 1}, is_float))) {
    const ops::Slide& slide = phases.window.x;
    std::vector<int> sums(phases.shape.elements());
    for (int i = 0; i < std::ssize(sums); ++i) {
      for (int tap = 0; tap < slide.taps; ++tap) {
        const int x = slide.at(i / phases.shape[3], tap);
        if (!slide.inside(x)) continue;
        const int64_t index = phases.weight_index(i % phases.shape[3], tap);
        EXPECT_TRUE(index >= 0 || !is_float) << "a float is multiplied by a weight that the filter lacks";
        if (index >= 0) sums[i] += pixel(x) * weight(index);
      }
    }
    for (const auto& [axes, offsets] : phases.copies) {
      for (int i = 0; i < lowering::iterations(axes); ++i) {
        const auto [from, into] = lowering::offsets_at(axes, i);
        got.at(offsets[1] + into) = sums.at(offsets[0] + from);
        ++writes.at(offsets[1] + into);
      }
    }
  }
  EXPECT_EQ(got, wanted);
  EXPECT_THAT(writes, ::testing::Each(1));
}

TEST(Phases, AddUpToTheTransposedConvolution) {
  for (int taps = 1; taps <= 6; ++taps) {
    for (int stride = 1; stride <= 5; ++stride) {
      for (int size = 1; size <= 12; ++size) {
        SCOPED_TRACE(format("{} taps, stride {}, size {}", taps, stride, size));
        for (const bool is_float : {false, true}) {
          expect_phases_like_formula(must(ops::slide(size, taps, stride, 1, ops::Padding::same)), is_float);
          if (size >= taps)
            expect_phases_like_formula(must(ops::slide(size, taps, stride, 1, ops::Padding::valid)), is_float);
        }
      }
    }
  }
}

TEST(PadFolding, TakesOnlyZerosAroundTheImage) {
  const lowering::Padding padding{{1, 4, 6, 3}, {{{0, 0}, {1, 2}, {3, 0}, {0, 0}}}, -5};
  ops::Window window{{.input = 7, .before = 1}, {.input = 9}};
  EXPECT_FALSE(lowering::fold_padding(padding, {1, 7, 9, 3}, 0, window)) << "the margins do not stand for zero";
  EXPECT_FALSE(lowering::fold_padding(padding, {1, 9, 7, 3}, -5, window)) << "a reshape lies between";
  EXPECT_FALSE(lowering::fold_padding({{1, 7, 9, 2}, {{{}, {}, {}, {0, 1}}}}, {1, 7, 9, 3}, 0, window));
  ASSERT_TRUE(lowering::fold_padding(padding, {1, 7, 9, 3}, -5, window));
  EXPECT_EQ((std::array{window.y.input, window.y.before, window.x.input, window.x.before}), (std::array{4, 2, 6, 3}));
}

TEST(Encodings, TurnActivationsIntoClampsAndGiveReasons) {
  const auto encoding = [](ElementType type, float scale, int zero_point) {
    return lowering::encoding_of({.type = type, .quantization = Quantization::per_tensor(scale, zero_point)});
  };
  EXPECT_EQ(must(encoding(ElementType::int8, 0.5f, -3)).stored_bounds({0, 6}), std::pair(-3, 9));
  EXPECT_EQ(must(encoding(ElementType::uint8, 0.01f, 10)).stored_bounds({-1, 6}), std::pair(0, 255));
  EXPECT_EQ(lowering::Encoding{ElementType::int32}.stored_bounds(), std::pair(INT32_MIN, INT32_MAX));
  EXPECT_ERROR(encoding(ElementType::int16, 1, 1), "no kernel for int16 with a zero point");
  EXPECT_ERROR(encoding(ElementType::int8, 1e-20f, 0), "too extreme");
  EXPECT_ERROR(encoding(ElementType::int64, 1, 0), "no kernel for int64");
}

struct Formula {
  std::vector<const lowering::Value*> inputs;
  const lowering::Value* output;
  std::vector<int32_t> nodes;

  const auto& reads() const { return inputs; }
  const lowering::Value* writes() const { return output; }
};

// As in a convolution and x * logistic(x): x has two readers until those are one step.
TEST(Fusion, CountsReadersAgainAfterEachReplacement) {
  const lowering::Value x, gate, unread, result{.escapes = true};
  std::vector<std::unique_ptr<Formula>> steps;
  for (const Formula& step :
       {Formula{{}, &x, {7}}, {{&x}, &gate, {2}}, {{&x}, &unread, {3}}, {{&x, &gate}, &result, {5}}})
    steps.push_back(std::make_unique<Formula>(step));
  lowering::remove_unread_steps(steps, [](const Formula&) { return true; });
  ASSERT_EQ(steps.size(), 3);
  {
    lowering::Fuser<Formula> fuser(steps);
    const auto merge = [](auto&, const Formula& producer, const Formula& consumer, int) {
      return std::make_unique<Formula>(Formula{producer.inputs, consumer.output});
    };
    fuser.apply<Formula, Formula>(merge);
    EXPECT_EQ(std::ranges::count(steps, nullptr, &std::unique_ptr<Formula>::get), 1);
    fuser.apply<Formula, Formula>(merge);
  }
  ASSERT_EQ(steps.size(), 1);
  EXPECT_THAT(steps[0]->nodes, ::testing::ElementsAre(7, 2, 5));
}

}  // namespace
}  // namespace deputy::test
