#include "deputy/conformance/harness/growth.h"

#include <algorithm>
#include <array>

#include "deputy/platform/process_memory.h"
#include "deputy/platform/process_resources.h"

namespace deputy::conformance {
namespace {

constexpr int kGrowthRounds = 3;

struct Measure {
  const char* what;
  double least_leak;  // for each step
};

// For the heap that is the allocator's smallest block, and for the others one page or object in 16 steps. A leaked
// thread also leaks its stack, so the likelier cause comes first.
constexpr std::array kMeasures{Measure{"threads", 1 / 16.0}, Measure{"file descriptors", 1 / 16.0},
                               Measure{"bytes", 32}, Measure{"bytes of mapped memory", 4096 / 16.0},
                               Measure{"memory mappings", 1 / 16.0}};
using Amounts = std::array<size_t, kMeasures.size()>;

Amounts amounts_held() {
  const ProcessResources held = process_resources();
  const size_t heap = heap_in_use();
  // Another allocator, such as a sanitizer's, maps more and more for as long as it holds freed blocks back.
  if (heap == 0) return {held.threads, held.descriptors};
  return {held.threads, held.descriptors, heap, held.mapped_bytes, held.mappings};
}

}  // namespace

Result<std::optional<std::string>> find_leak(int warm_up, std::string_view unit,
                                             const std::function<Result<bool>()>& step) {
  using Finding = std::optional<std::string>;
  std::array<double, kMeasures.size()> growth{};  // for each step of the last round; 0 once a round had too little
  growth.fill(1);
  Amounts before{};
  for (int round = 0, steps = warm_up; round <= kGrowthRounds; ++round, steps *= 2) {
    for (int i = 0; i < steps; ++i) {
      if (!DEPUTY_TRY(step())) return Finding();
    }
    const Amounts now = amounts_held();
    for (size_t i = 0; i < now.size() && round > 0; ++i) {
      const double each = (static_cast<double>(now[i]) - static_cast<double>(before[i])) / steps;
      growth[i] = growth[i] > 0 && each >= kMeasures[i].least_leak ? each : 0;
    }
    if (std::ranges::max(growth) == 0) return Finding();
    before = now;
  }
  const size_t leak = std::ranges::find_if(growth, [](double each) { return each > 0; }) - growth.begin();
  return Finding(format("it leaks about {:.{}f} {} for each {}", growth[leak], growth[leak] < 10 ? 1 : 0,
                        kMeasures[leak].what, unit));
}

}  // namespace deputy::conformance
