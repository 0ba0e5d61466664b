#include "deputy/accuracy/bounds.h"

#include "deputy/accuracy/garbage.h"
#include "deputy/testing/support.h"

namespace deputy::accuracy {
namespace {

template <class T>
arrays::Array array_of(const std::vector<T>& values) {
  const test::Array array = test::Array::of(values);
  return {array.type, array.shape, array.bytes};
}

template <class T>
bool agree(const std::vector<T>& expected, const std::vector<T>& actual, const Quantization& quantization = {},
           const Accuracy& accuracy = {}, int64_t terms = 1) {
  const Bound bound = accuracy.bound({.type = element_type_of<T>(), .quantization = quantization}, "", terms);
  return compare(array_of(expected), array_of(actual), bound).ok();
}

TEST(Bounds, OnlyQuantizedIntegersMayBeAStepAway) {
  const Quantization scaled = Quantization::per_tensor(0.1f, 0);
  EXPECT_TRUE(agree<int8_t>({5, -128}, {6, -127}, scaled));
  EXPECT_FALSE(agree<int8_t>({5}, {7}, scaled));
  EXPECT_FALSE(agree<int8_t>({5}, {6}, scaled, {.exact = true}));
  EXPECT_FALSE(agree<int32_t>({5}, {6}));
  EXPECT_FALSE(agree<int64_t>({INT64_MAX}, {INT64_MAX - 1}));
}

TEST(Bounds, FloatsHaveMoreRoomForLongSumsAndForHalfPrecision) {
  EXPECT_TRUE(agree<float>({0, 1000}, {9e-6f, 1000.009f}));
  EXPECT_FALSE(agree<float>({1}, {1.00002f}));
  EXPECT_TRUE(agree<float>({1}, {1.00002f}, {}, {}, 10'000));
  EXPECT_TRUE(agree<float>({1}, {1.001f}, {}, {.half = true}));
  EXPECT_FALSE(agree<float>({1}, {1.01f}, {}, {.half = true}));
}

TEST(Bounds, WhatIsNotFiniteMustBeTheSame) {
  EXPECT_TRUE(agree<float>({NAN, INFINITY, 0}, {-NAN, INFINITY, -0.f}));
  EXPECT_FALSE(agree<float>({1}, {NAN}));
  EXPECT_FALSE(agree<float>({NAN}, {1}));
  EXPECT_FALSE(agree<float>({INFINITY}, {-INFINITY}));
  EXPECT_FALSE(agree<float>({1}, {1, 1}));
}

TEST(Bounds, TheMessageSaysWhereTheWorstElementIs) {
  arrays::Array expected = array_of<float>({1, 2, 3, 4}), actual = array_of<float>({1, 2.5, 9, 4});
  expected.shape = actual.shape = {2, 2};
  EXPECT_EQ(explain(expected, actual, Accuracy().bound({})),
            "is wrong in 2 of 4 elements; at [1, 0] it is 9, but should be 3 within 3e-05");
}

TEST(Bounds, ASlackForTheWorstElementIsNotOneForAll) {
  const arrays::Array expected = array_of(std::vector<int8_t>(16));
  std::vector<int8_t> one(16), all(16, 9);
  one[3] = 9;
  const Allowance grown{.slack = {.largest = 10, .rms = 3}};
  EXPECT_TRUE(compare(expected, array_of(one), {.steps = 1}, grown).ok());
  EXPECT_FALSE(compare(expected, array_of(all), {.steps = 1}, grown).ok());
}

TEST(Bounds, ABiasStandsOutOfTheNoiseThatIsAllowed) {
  const arrays::Array expected = array_of(std::vector<int8_t>(4));
  const Allowance grown{.slack = {.largest = 10, .rms = 5, .bias = 0.2}};
  EXPECT_TRUE(compare(expected, array_of<int8_t>({3, -3, 3, -3}), {.steps = 1}, grown).ok());
  EXPECT_FALSE(compare(expected, array_of<int8_t>({2, 2, 2, 2}), {.steps = 1}, grown).ok());
}

TEST(Bounds, AWideSlackIsKnownToAdmitGarbage) {
  const Tensor tensor{.type = ElementType::int8, .quantization = Quantization::per_tensor(1, -100)};
  const arrays::Array low = array_of<int8_t>({-90, -100, -95});
  const arrays::Array rising = array_of<int8_t>({0, 50, 100});
  const Distance slack{12, 12, 12};
  EXPECT_STREQ(garbage_admitted(tensor, low, {1}, slack), "zeros");
  EXPECT_STREQ(garbage_admitted(tensor, array_of<int8_t>({50, 55, 60}), {1}, slack), "noise");
  EXPECT_STREQ(garbage_admitted(tensor, rising, {1}, slack), nullptr);
}

TEST(Bounds, FiguresAreInDecibelsAndSteps) {
  const Tensor tensor{.type = ElementType::int8, .quantization = Quantization::per_tensor(1, 10)};
  const ErrorFigures error = measure(tensor, array_of<int8_t>({20, 0}), array_of<int8_t>({19, -1}));
  EXPECT_DOUBLE_EQ(error.snr_db, 20);
  EXPECT_EQ(error.mean, -1);
  EXPECT_EQ(error.largest, 1);
}

}  // namespace
}  // namespace deputy::accuracy
