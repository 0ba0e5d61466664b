// The faults that need size, depth or an unusual use are real, and hide from anything less. `conform` catches them.
#include "provocations.h"

#include <malloc.h>

#include "deputy/conformance/conformance.h"
#include "network.h"

namespace deputy::test {
namespace {

class EachProvocation : public testing::TestWithParam<Provocation> {
 protected:
  static double harm(const char* fault, bool provoke) {
    return GetParam().trial(unchecked(FAULTY_PLUGIN, format("fault={}", fault)), provoke);
  }

  static std::vector<conformance::CaseResult> conform(const char* fault) {
    return must(conformance::run_cases(
        {.backends = format("'{}':fault={}", FAULTY_PLUGIN, fault), .threads = 1, .timeout_seconds = 120},
        must(conformance::select_cases({{GetParam().cases}}))));
  }
};

TEST_P(EachProvocation, BringsOutItsFault) { EXPECT_GT(harm(GetParam().fault, true), 8); }
TEST_P(EachProvocation, IsHarmlessWhenSmallerOrPlainer) { EXPECT_LE(harm(GetParam().fault, false), 1); }
TEST_P(EachProvocation, IsHarmlessWithoutTheFault) { EXPECT_EQ(harm("none", true), 0); }

TEST_P(EachProvocation, FailsConformanceOnlyWithTheFault) {
  using conformance::Outcome;
  if (std::string_view(GetParam().fault) == "leaked_mapping" && mallinfo2().uordblks == 0)
    GTEST_SKIP() << "a sanitizer has replaced the allocator, so mappings are not watched";
  EXPECT_TRUE(std::ranges::any_of(conform(GetParam().fault), [](const conformance::CaseResult& result) {
    return result.outcome == Outcome::failed || result.outcome == Outcome::crashed;
  }));
  EXPECT_THAT(conform("none"), testing::Each(testing::Field(&conformance::CaseResult::outcome, Outcome::passed)));
}

INSTANTIATE_TEST_SUITE_P(Faulty, EachProvocation, testing::ValuesIn(provocations()),
                         [](const auto& each) { return std::string(each.param.fault); });

}  // namespace
}  // namespace deputy::test
