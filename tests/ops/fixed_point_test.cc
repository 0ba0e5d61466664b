// The fixed-point functions against the real ones.
#include "deputy/reference/fixed_point.h"

#include <gtest/gtest.h>

#include <cmath>

namespace deputy::reference {
namespace {

double value_of(Multiplier multiplier) { return std::ldexp(multiplier.mantissa, multiplier.exponent - 31); }

TEST(FixedPoint, TiesOfAShiftGoAwayFromZeroAndThoseOfAProductGoUp) {
  EXPECT_EQ(times_power_of_two(5, -1), 3);
  EXPECT_EQ(times_power_of_two(-5, -1), -3);
  EXPECT_EQ(fixed_product(5, 1 << 30), 3);
  EXPECT_EQ(fixed_product(-5, 1 << 30), -2);
}

TEST(FixedPoint, ExtremesSaturateOrVanish) {
  EXPECT_EQ(fixed_product(INT32_MIN, INT32_MIN), INT32_MAX);
  EXPECT_EQ(times_power_of_two(-1, 90), INT32_MIN);
  EXPECT_EQ(times_power_of_two(INT32_MIN, -90), 0);
  EXPECT_EQ(Multiplier::of(1e-30)(INT32_MAX), 0);
  EXPECT_GE(Multiplier::of(INFINITY)(1), 1 << 30);
  EXPECT_EQ(Multiplier::of(1 - 1e-12)(1000), 1000);  // its mantissa rounds up to 1
}

TEST(FixedPoint, ValuesThatOutgrowTheirBitsAreStillScaled) {
  EXPECT_EQ(Multiplier::of(0x1p-20)(int64_t{3} << 40), 3 << 20);
  EXPECT_EQ(Multiplier::of(2.5)(800'000'000), 2'000'000'000);
  EXPECT_EQ(Multiplier::of(0x1p-30).wide(-(int64_t{5} << 50)), -(5 << 20));
  EXPECT_EQ(Multiplier::of(0x1p20).wide(3), 3 << 20);
}

TEST(FixedPoint, Reciprocals) {
  for (int value = 1; value < 1'000'000; value += 1 + value / 10) {
    EXPECT_NEAR(value_of(reciprocal(value)) * value, 1, 1e-8) << value;
    EXPECT_NEAR(value_of(reciprocal_square_root(value)) * std::sqrt(value), 1, 1e-4) << value;
  }
}

// The first term that the series leaves out is (1/8)^5 / 5! = 2.6e-7.
TEST(FixedPoint, Exp) {
  for (int32_t x = 0; x > -(31 << 26); x -= 1'234'567) {
    EXPECT_NEAR(std::ldexp(fixed_exp(x), -31), std::exp(std::ldexp(x, -26)), 3e-7) << x;
  }
}

}  // namespace
}  // namespace deputy::reference
