#include <cmath>
#include <random>

#include "deputy/quantize/ranges.h"
#include "networks.h"

namespace deputy::quantize {
namespace {

// Of very different sizes, so that the histograms widen at different times.
Feeds uneven_feeds() {
  Feeds feeds = noise_feeds(12, 64);
  for (int i = 0; i < 12; ++i) {
    for (float& value : feeds[i][0]) value = std::ldexp(value, i * 7 % 12 * 3 - 25);
  }
  feeds.push_back({Floats(64, -0.0F)});
  return feeds;
}

TEST(Statistics, DoNotDependOnTheOrderOfSamples) {
  Feeds feeds = uneven_feeds();
  const std::string forward = to_json(calibrated(perceptron(), feeds)->statistics());
  for (unsigned seed = 0; seed < 4; ++seed) {
    std::shuffle(feeds.begin(), feeds.end(), std::mt19937(seed));
    EXPECT_EQ(to_json(calibrated(perceptron(), feeds)->statistics()), forward);
  }
}

TEST(Statistics, SavedShardsMergeToTheWhole) {
  const Feeds feeds = uneven_feeds();
  const auto saved = [&](int first, int end) {
    return must(parse_statistics(
        to_json(calibrated(perceptron(), {feeds.begin() + first, feeds.begin() + end})->statistics())));
  };
  Statistics merged = saved(9, 13);
  ASSERT_OK(merged.merge(saved(0, 1)));
  ASSERT_OK(merged.merge(saved(1, 9)));
  EXPECT_EQ(merged.samples, 13);
  EXPECT_TRUE(merged == calibrated(perceptron(), feeds)->statistics());
}

TEST(Statistics, OfVersionOneStillOpen) {
  const Statistics read =
      must(parse_statistics(R"({"format": "deputy statistics", "version": 1, "model": "0badcafe", "samples": 2,
      "tensors": [{"subgraph": 0, "tensor": 3, "name": "x", "range": [-0.5, 1.5], "zeros": 1, "non_finite": 0, "exponent": 1,
                   "first_bin": 1535, "bins": [1], "visits": 2, "channel_sums": [4294967296]}]})"));
  const TensorStatistics& tensor = read.tensors.at({0, 3});
  EXPECT_EQ(tensor.values.range, (Range{-0.5, 1.5}));
  EXPECT_EQ(tensor.values.edge(1536), -0.5);
  EXPECT_THAT(tensor.channel_means(), testing::ElementsAre(0.5));
}

TEST(Statistics, RefuseWhatIsNotTheirs) {
  Builder other;
  other.output(dense(other, other.input(float32, {1, 64}), 3));
  const Statistics theirs = calibrated(std::move(other).finish(), noise_feeds(1, 64))->statistics();
  EXPECT_ERROR(calibrated(perceptron(), {})->merge(theirs), "of another model");
  const std::string json = to_json(theirs);
  const auto with = [&](std::string_view part, std::string_view replacement) {
    return parse_statistics(std::string(json).replace(json.find(part), part.size(), replacement));
  };
  EXPECT_ERROR(with(R"("version":1)", R"("version":2)"), "have version 2");
  EXPECT_ERROR(with(R"("first_bin":)", R"("first_bin":9999)"), "does not fit its range");
  EXPECT_ERROR(with(R"("zeros")", R"("zebras")"), "damaged");
  EXPECT_ERROR(parse_statistics(json.substr(0, 100)), "not JSON");
  EXPECT_ERROR(parse_statistics("{}"), "not statistics");
}

// A Laplace distribution, and one value far beyond it.
Floats heavy_tailed() {
  Floats values = noise(100000, 1, -0.999999F, 0.999999F);
  for (float& value : values) value = std::copysign(std::log(1 - std::abs(value)), value);
  values[0] = 30;
  return values;
}

double rounding_error(const Floats& values, const Range& range) {
  const double step = range.width() / 255;
  double sum = 0;
  for (const float value : values) sum += std::pow(std::round(range.clamp(value) / step) * step - value, 2);
  return sum;
}

TEST(Ranges, EachMethodDoesWhatItsNameSays) {
  Floats values = heavy_tailed();
  Distribution distribution;
  distribution.add(values);
  std::ranges::sort(values);
  EXPECT_EQ(choose_range(distribution, {RangeMethod::min_max}), (Range{values[0], 30}));

  const Range central = choose_range(distribution, {RangeMethod::percentile, 99});
  EXPECT_NEAR(central.min, values[1000], 0.02);
  EXPECT_NEAR(central.max, values[99000], 0.02);

  const double least = rounding_error(values, choose_range(distribution, {RangeMethod::least_squares}));
  for (const double low : {-8, -10}) {
    for (const double high : {12, 20, 26, 30}) EXPECT_LT(least, 1.01 * rounding_error(values, {low, high}));
  }

  const Range alike = choose_range(distribution, {RangeMethod::kl_divergence});
  EXPECT_THAT(alike.max, testing::AllOf(testing::Gt(5), testing::Lt(15)));
}

TEST(Ranges, EvenValuesAreNotClippedAndConstantsSurvive) {
  for (const RangeMethod method : {RangeMethod::percentile, RangeMethod::least_squares, RangeMethod::kl_divergence}) {
    Distribution even, constant, zero;
    even.add(noise(200000, 2, 0, 6));
    constant.add(Floats(9, -3));
    zero.add(Floats(9, 0));
    EXPECT_NEAR(choose_range(even, {method}).max, 6, 0.06);
    EXPECT_EQ(choose_range(constant, {method}), (Range{-3, -3}));
    EXPECT_EQ(choose_range(zero, {method}), (Range{0, 0}));
  }
}

}  // namespace
}  // namespace deputy::quantize
