#include "deputy/accuracy/bounds.h"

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
           Accuracy accuracy = {}, int64_t terms = 1) {
  return compare({.type = element_type_of<T>(), .quantization = quantization}, array_of(expected), array_of(actual),
                 accuracy, terms)
      .ok();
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
  EXPECT_EQ(compare({}, expected, actual, {}, 1).message,
            "is wrong in 2 of 4 elements; at [1, 0] it is 9, but should be 3 within 3e-05");
}

}  // namespace
}  // namespace deputy::accuracy
