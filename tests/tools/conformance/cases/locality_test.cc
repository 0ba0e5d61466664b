#include "locality.h"

namespace deputy::test {
namespace {

std::vector<std::string> cpu_on_each_instruction_set(const std::string& options = "") {
  std::vector<std::string> lists;
  for (const std::string& isa : Registry().describe("cpu").devices)
    lists.push_back(format("cpu:isa={}{}", isa, options));
  return lists;
}

TEST(Locality, HoldsOnCpuForTheFloatCases) {
  const std::vector<std::string> backends = cpu_on_each_instruction_set();
  const std::vector<Probe> probes = float_cases();
  int telling = 0;
  for (const Probe& probe : probes) telling += expect_local(probe, backends, 3) > 0 ? 1 : 0;
  EXPECT_GT(telling, 1500);
}

TEST(Locality, HoldsOnCpuForLargeLayers) {
  for (const Probe& probe : large_layers())
    EXPECT_GT(expect_local(probe, cpu_on_each_instruction_set(":required=true"), 6), 0) << probe.name;
}

}  // namespace
}  // namespace deputy::test
