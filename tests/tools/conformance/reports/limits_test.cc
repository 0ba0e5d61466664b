#include "deputy/report/matrix/limits.h"

#include "deputy/testing/support.h"

namespace deputy::report {
namespace {

using testing::ElementsAre;

std::vector<std::string> limits_of(const std::vector<std::string>& reasons) { return group_reasons(reasons).limits; }

TEST(Limits, WhatVariesIsSummedUpAndWhatDoesNotStays) {
  const std::vector<std::string> reasons{"it is slow", "it has 4096 channels, and the limit is 512",
                                         "node 3 (CONV_2D): it has 513 channels, and the limit is 512",
                                         "it has 1000 channels, and the limit is 512"};
  const GroupedReasons grouped = group_reasons(reasons);
  EXPECT_THAT(grouped.limits, ElementsAre("it has {513 to 4096} channels, and the limit is 512", "it is slow"));
  EXPECT_THAT(grouped.limit_of, ElementsAre(1, 0, 0, 0));
}

TEST(Limits, ShapesNamesAndOperatorsVaryToo) {
  EXPECT_THAT(limits_of({"its scale is -1.5e-07", "its scale is 0.25"}),
              ElementsAre("its scale is {-1.5e-07 or 0.25}"));
  EXPECT_THAT(limits_of({"a 3x3 window", "a 5x4 window", "a 7x7 window", "a 9x1 window"}),
              ElementsAre("a {3x3 or 5x4 or 7x7 or others} window"));
  EXPECT_THAT(limits_of({"it can't take 'a b' of []", "it can't take 'c' of [1, 2]"}),
              ElementsAre("it can't take {'a b' or 'c'} of {[1, 2] or []}"));
  EXPECT_THAT(limits_of({"no CONV_2D, only ADD", "no L2_POOL_2D, only ADD"}),
              ElementsAre("no {the operator}, only ADD"));
}

TEST(Limits, TypesAndOtherWordsKeepReasonsApart) {
  EXPECT_THAT(limits_of({"no int8", "no int16", "no SAME", "no VALID", "no ADD", "no 2", "", "node (x): [1"}),
              testing::SizeIs(8));
}

}  // namespace
}  // namespace deputy::report
