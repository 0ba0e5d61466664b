#include "deputy/conformance/harness/facts.h"

#include <dlfcn.h>

#include "deputy/abi/tolerance_extension.h"
#include "deputy/conformance/harness/check_model.h"
#include "deputy/testing/support.h"

namespace deputy::conformance {
namespace {

using test::must;

TEST(Facts, TheChecksHaveTheTolerancesThatTheReportsPrintAndTheParentLoadsNothing) {
  const accuracy::Tolerance given{"EXP", ElementType::int16, 40, "a file"};
  const accuracy::Tolerances all{given, {"TANH", ElementType::int8, 3, "backend 'tolerant'"}};
  const CheckSettings settings{.backends = "'" TOLERANT_PLUGIN "',cpu,reference",
                               .accuracy = {.exact = true, .tolerances = {given}}};
  const Facts facts = must(ask_for_facts(settings));
  EXPECT_EQ(facts.accuracy.tolerances, all);
  EXPECT_TRUE(facts.accuracy.exact);
  ASSERT_EQ(facts.backends.size(), 2);
  EXPECT_EQ(facts.backends[0].version, "1.10");
  EXPECT_EQ(facts.backends[1].name, "cpu");

  std::vector<Outcome> outcomes;
  const auto has_them = [&](const TestedBackends& tested, int) -> Result<Verdict> {
    return Verdict{tested.accuracy().exact && tested.accuracy().tolerances == all ? Outcome::passed : Outcome::failed};
  };
  must(check_in_children(settings, 1, has_them, [&](int, const Verdict& each) { outcomes.push_back(each.outcome); }));
  EXPECT_THAT(outcomes, testing::ElementsAre(Outcome::passed));
  EXPECT_EQ(dlopen(TOLERANT_PLUGIN, RTLD_LAZY | RTLD_NOLOAD), nullptr);
}

TEST(Facts, TolerancesPassThroughTheFence) {
  const DeputyTolerance one{sizeof one, "EXP", static_cast<int32_t>(ElementType::int16), 40};
  const DeputyTolerance* list = &one;
  DeputyToleranceExtension table{sizeof table, 1, &list};
  const DeputyBackend inner{
      .name = "inner", .user_data = &table, .extension = [](void* data, const char*) -> const void* { return data; }};
  const FencedBackend fenced(inner, "outer");
  EXPECT_EQ(must(accuracy::declared_tolerances(fenced)),
            (accuracy::Tolerances{{"EXP", ElementType::int16, 40, "backend 'outer'"}}));
  EXPECT_EQ(fenced.extension(fenced.user_data, DEPUTY_EXTENSION_TIMING), nullptr);
}

}  // namespace
}  // namespace deputy::conformance
