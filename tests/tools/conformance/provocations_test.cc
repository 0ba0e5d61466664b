// The faults that need size, depth or an unusual use are real, and hide from anything less.
#include "provocations.h"

#include "network.h"

namespace deputy::test {
namespace {

class EachProvocation : public testing::TestWithParam<Provocation> {
 protected:
  static double harm(const char* fault, bool provoke) {
    return GetParam().trial(unchecked(FAULTY_PLUGIN, format("fault={}", fault)), provoke);
  }
};

TEST_P(EachProvocation, BringsOutItsFault) { EXPECT_GT(harm(GetParam().fault, true), 8); }
TEST_P(EachProvocation, IsHarmlessWhenSmallerOrPlainer) { EXPECT_LE(harm(GetParam().fault, false), 1); }
TEST_P(EachProvocation, IsHarmlessWithoutTheFault) { EXPECT_EQ(harm("none", true), 0); }

INSTANTIATE_TEST_SUITE_P(Faulty, EachProvocation, testing::ValuesIn(provocations()),
                         [](const auto& each) { return std::string(each.param.fault); });

}  // namespace
}  // namespace deputy::test
